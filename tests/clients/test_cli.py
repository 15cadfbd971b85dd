import json
import os
import subprocess
import sys

import pytest

from satchel_local.home import Home
from satchel_local.text_files import MAX_BYTES
from tests.support.clients import LEASE, run
from tests.support.documents import pdf
from tests.support.environment import NOWHERE
from tests.support.stack import SATCHEL


def test_a_files_history_is_shown_and_restored(command, tmp_path):
    (note := tmp_path / "note.md").write_bytes("\ufeffblue door\r\n北京".encode())
    assert command("files", "put", note, "/notes/").out == "/notes/note.md is at version 1\n"
    command("files", "put", "-", "/notes/note.md", stdin=b"green gate\n")

    assert "+green gate" in command("files", "diff", "/notes/note.md").out
    assert command("files", "grep", "GATE").out.splitlines()[1].startswith("/notes/note.md:1 ")
    assert command("files", "grep", "blue", status=1).out == ""
    command("files", "put", note, "/notes/note.md", "--if-version", 1, status=1)
    command("files", "restore", "/notes/note.md", 1)
    assert command("files", "cat", "/notes/note.md").out == "blue door\r\n北京"
    assert command("files", "cat", "/notes/note.md", "--version", 2).out == "green gate\n"
    log = command("files", "log", "/notes/note.md").out.splitlines()
    assert [line.split()[0] for line in log] == ["VERSION", "3", "2", "1"]
    assert command("files", "ls").out.splitlines()[1].split()[:2] == ["/notes/note.md", "3"]
    command("files", "rm", "/notes/note.md")
    assert command("files", "cat", "/notes/note.md", status=1).err.count("\n") == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("café".encode("latin-1"), "not UTF-8"),
        ("cafe".encode("utf-16-le"), "not UTF-8"),
        (b"a" * (MAX_BYTES + 1), "too large"),
    ],
    ids=["latin-1", "utf-16", "large"],
)
def test_what_is_not_a_text_file_is_refused_with_the_cause(command, alice, data, cause):
    assert cause in command("files", "put", "-", "/a.md", stdin=data, status=1).err
    assert alice.files.list().total == 0


def test_json_is_the_apis_reply(command, satchel, alice):
    alice.files.write("/a.md", "bees", metadata={"k": None})
    files = "peers/alice/files"
    [uploaded] = json.loads(command("upload", LEASE, "--json").out)
    replies = {
        ("files", "cat", "/a.md"): satchel.request("GET", f"{files}/a.md"),
        ("files", "ls"): satchel.request("POST", f"{files}/list")["items"],
        ("files", "log", "/a.md"): satchel.request("GET", f"{files}/a.md/versions")["items"],
        ("files", "grep", "bees"): satchel.request(
            "POST", f"{files}/grep", body={"pattern": "bees"}
        ),
    }
    for arguments, reply in replies.items():
        assert json.loads(command(*arguments, "--json").out) == reply
    assert uploaded == satchel.request("GET", f"attachments/{uploaded['id']}")
    [passage] = json.loads(command("recall", "bees", "--kind", "file", "--json").out)
    assert passage["citation"]["path"] == "/a.md"


def test_upload_goes_on_past_a_bad_file_and_fails(command, tmp_path):
    (locked := tmp_path / "locked.pdf").write_bytes(pdf("secret", password="x"))
    (empty := tmp_path / "empty.txt").touch()

    ran = command("upload", tmp_path / "missing.pdf", empty, locked, LEASE, status=1)

    rows = [line.split()[:2] for line in ran.out.splitlines()[1:]]
    assert rows == [["locked.pdf", "failed"], ["lease.pdf", "ready"]]
    assert "missing.pdf: No such file" in ran.err
    assert "empty.txt is empty" in ran.err
    assert command("recall", "pet deposit").out.startswith("1. lease.pdf, page 2\n")


def test_stored_text_cannot_drive_the_terminal(command, alice):
    alice.files.write("/[red]a.md", "bees \x1b]0;title\x07 \x9b2J [bold]x")
    for arguments in ("recall", "bees"), ("files", "grep", "bees"):
        shown = command(*arguments).out
        assert not {"\x1b", "\x07", "\x9b"} & set(shown)
        assert "/[red]a.md" in shown
        assert "[bold]x" in shown


def test_a_narrow_token_implies_its_workspace_and_peer(command, stack, alice, monkeypatch):
    alice.files.write("/a.md", "mine")
    monkeypatch.delenv("SATCHEL_WORKSPACE")
    monkeypatch.delenv("SATCHEL_PEER")
    assert "--peer" in command("files", "ls", status=1).err

    monkeypatch.setenv("SATCHEL_API_KEY", stack.token(alice.workspace_id, peer="alice"))

    assert command("files", "cat", "a.md").out == "mine"
    assert "peer alice" in command("status").out


def test_the_local_stack_is_found_and_its_token_goes_nowhere_else(
    command, stack, alice, monkeypatch
):
    monkeypatch.setenv("SATCHEL_DATA_DIR", str(stack.home.path))
    monkeypatch.delenv("SATCHEL_API_KEY")
    monkeypatch.delenv("SATCHEL_URL")
    assert stack.url in command("status").out

    monkeypatch.setenv("SATCHEL_URL", NOWHERE)

    assert "SATCHEL_API_KEY is not" in command("status", status=1).err


def test_the_note_of_a_killed_stack_is_not_trusted(command, monkeypatch, tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        Home(tmp_path).write("running", {"url": NOWHERE, "token": "t", "pid": ended.pid})
    monkeypatch.delenv("SATCHEL_URL")
    assert "satchel dev" in command("status", "--data-dir", tmp_path, status=1).err


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("SATCHEL_URL", NOWHERE, f"cannot reach {NOWHERE}"),
        ("SATCHEL_URL", "example", "must start with"),
        ("SATCHEL_API_KEY", "wrong", "not valid"),
    ],
)
def test_a_bad_setting_gets_one_line(command, monkeypatch, name, value, cause):
    monkeypatch.setattr("honcho.http.client.INITIAL_RETRY_DELAY", 0)
    monkeypatch.setenv(name, value)
    [line] = command("status", status=1).err.splitlines()
    assert cause in line


@pytest.mark.parametrize("arguments", [["recall"], ["files", "grep"], ["files", "cat"], ["chat"]])
def test_an_argument_in_another_encoding_gets_one_line_that_says_so(command, arguments):
    [line] = command(*arguments, os.fsdecode(b"/caf\xe9"), status=1).err.splitlines()
    assert "UTF-8" in line


def test_help_imports_nothing_heavy():
    probe = "import sys, satchel_local.cli as c; c.build(); print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", probe).split())
    assert not loaded & {"honcho", "httpx", "pydantic", "rich", "mcp", "satchel", "psycopg"}


def test_the_shell_completes_commands(stack):
    asked = {
        "_SATCHEL_COMPLETE": "complete_bash",
        "COMP_WORDS": "satchel files re",
        "COMP_CWORD": "2",
    }
    assert run(*SATCHEL, env=stack.client_env | asked) == "restore\n"
