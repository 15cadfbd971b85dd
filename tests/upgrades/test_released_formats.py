"""Today's code opens what each release stored, and shows all of it as that release did."""

import json
import tarfile

import pytest

from satchel.archives.records import VERSION
from satchel.base.revision import REVISION
from satchel_migrations.runner import upgrade
from tests.support import archives
from tests.support.app import ok, say
from tests.support.reasoning import Mind
from tests.upgrades import stored

FOLDERS = sorted(path for path in stored.FORMATS.iterdir() if path.is_dir())
each_release = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def as_then(now, then):
    """`now` without the fields that later releases have added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_then(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


@pytest.fixture
def mind():
    with Mind() as model:
        yield model


@each_release
def test_a_database_and_store_open_whole_and_go_on_working(folder, make_app, mind):
    app, then = make_app(**mind.env), stored.load(folder)
    app.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    stored.put_back(then, app)
    upgrade(app.env["DATABASE_URL"])
    app.ring("reconcile")
    app.work()
    assert as_then(stored.everything_shown(app), then["shown"]) == then["shown"]

    for session in ("garden", "work"):
        own = app.client("w", session=session)
        said = archives.everything(own, f"{archives.W}/sessions/{session}/messages/list")
        carried = {each["id"] for message in said for each in message["attachments"] or ()}
        listed = archives.everything(own, f"{archives.W}/attachments/list")
        assert {each["id"] for each in listed} == carried != set()

    api = app.client()
    [drawn] = archives.everything(api, "/v3/workspaces/busy/conclusions/list")
    assert drawn["content"] == "I am still to be read."
    [new] = say(api, f"{archives.W}/sessions/garden", ("al", "Back again."))
    assert archives.everything(api, f"{archives.W}/sessions/garden/messages/list")[-1] == new
    app.work()
    assert ok(api.get(f"{archives.W}/queue/status"))["failed_work_units"] == 0


@each_release
def test_an_archive_imports_whole(folder, app):
    then = stored.load(folder)["shown"]
    archives.restore(app, folder / "archive.tar.gz")
    app.work()
    assert as_then(stored.everything_shown(app), then) == then


def test_the_present_formats_are_among_them():
    assert FOLDERS[-1].name == REVISION, stored.__doc__
    with tarfile.open(FOLDERS[-1] / "archive.tar.gz") as tar:
        assert json.load(tar.extractfile("satchel.json"))["version"] == VERSION
