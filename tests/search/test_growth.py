"""A search reads its own scope, and a bounded part of the rest."""

import random

import pytest

from benchmarks.round_trips import CountingProxy
from benchmarks.samples import Sample, round_trips
from satchel.access.scope import Scope
from satchel.agent.library import Library
from satchel.base.db import Sql
from satchel.conclusions import query as conclusions
from satchel.conclusions.models import ConclusionQuery
from satchel.conclusions.narrowing import View
from satchel.messages.search import MessageSearch, search
from satchel.search import survey
from satchel.search.recalling import RecallRequest, recall
from tests.support.app import ok
from tests.support.conclusions import state
from tests.support.files import write
from tests.support.rows import rows_read
from tests.support.search import W, status, tell

QUERY, GROWTH, ATTACHMENTS = "bees word7 word8", 2400, 120
PAIR = {"observer_id": "al", "observed_id": "al"}
ASKED = MessageSearch(query=QUERY)


def recalling(**narrowed):
    return lambda ctx: recall(ctx, RecallRequest(query=QUERY, **narrowed)).hits


def filtering(**filters):
    return lambda ctx: search(ctx, MessageSearch(query=QUERY, filters=filters))[0]


def chatting(view):
    return lambda ctx: Library(ctx, view, "al", files=True, cards=False).find(QUERY, 10)


SEARCHES = {
    "workspace": lambda ctx: search(ctx, ASKED)[0],
    "session": lambda ctx: search(ctx, ASKED, session="s")[0],
    "peer": lambda ctx: search(ctx, ASKED, peer="al")[0],
    "filter on sessions": filtering(session_id=["s"]),
    "filter on any session": filtering(session_id="*"),
    "filter on a peer and more": filtering(token_count={"gt": 0}, peer_id="al"),
    "filter with AND": filtering(AND=[{"token_count": {"gt": 0}}, {"session_id": "s"}]),
    "perspective": filtering(peer_perspective="al"),
    "recall": recalling(),
    "recall of a peer": recalling(peer_id="al"),
    "recall of a session": recalling(session_id="s"),
    "chat": chatting(View("al")),
    "chat in a session": chatting(View("al", ["s"])),
    "conclusions": lambda ctx: (
        conclusions.find(ctx, ConclusionQuery(query=QUERY, filters=PAIR)).hits
    ),
}
UNPLACED = ("workspace", "filter on any session", "recall", "conclusions")


def chatter(count, seed):
    rng = random.Random(seed)
    return [" ".join(f"word{rng.randrange(2000)}" for _ in range(8)) for _ in range(count)]


def read_by(app, ctx, search):
    def run():
        assert search(ctx)

    return rows_read(app, run)


@pytest.fixture
def graph_from_100(monkeypatch):
    monkeypatch.setattr(survey, "ALWAYS_SCANNED", 100)
    monkeypatch.setattr(survey, "SCAN_ADVANTAGE", 0)


def more_messages(api):
    tell(api, *chatter(GROWTH, 2), session="long", peer="bo")


def more_attachments(api):
    for n in range(ATTACHMENTS):
        upload = {"file": ("a.md", sections(GROWTH // ATTACHMENTS, n), "text/markdown")}
        carried = [{"id": ok(api.post(f"{W}/attachments/upload", files=upload))["id"]}]
        tell(api, {"content": "", "attachments": carried}, session="long", peer="bo")


def more_files(api):
    file = {"path": "/long.md", "content": sections(GROWTH, 2)}
    ok(api.post(f"{W}/peers/bo/files", json=file), 201)


def more_conclusions(api):
    ok(api.post(f"{W}/peers", json={"id": "bo"}))
    for seed in range(GROWTH // 100):
        state(api, *chatter(100, seed), observer="bo", observed="bo")


def sections(count, seed):
    return "".join(f"# Part\n{text}\n" for text in chatter(count, seed))


@pytest.mark.usefixtures("graph_from_100")
@pytest.mark.parametrize("grow", [more_messages, more_attachments, more_files, more_conclusions])
def test_no_search_reads_a_whole_workspace(app, api, embedder, grow):
    embedder.dimensions = 128
    upload = {"file": ("a.txt", b"Bees swarm in May.")}
    attachment = ok(api.post(f"{W}/attachments/upload", files=upload))["id"]
    tell(api, {"content": "bees", "attachments": [{"id": attachment}]}, *chatter(30, 0))
    write(api, "/bees.md", "Bees sting.")
    state(api, *chatter(30, 1))
    app.work()
    app.sql("ANALYZE")
    admin = app.context("w")
    runs = {name: (admin, run) for name, run in SEARCHES.items()}
    for narrow in ({"session": "s"}, {"peer": "al"}):
        runs[str(narrow)] = app.context("w", Scope(workspace="w", **narrow)), SEARCHES["recall"]

    grow(api)
    app.work()
    # A wide search looks up the attachment, link and message of each of its 200 or so candidates.
    bound = GROWTH * 0.75 if grow is more_attachments else GROWTH / 2

    for statistics in ("of the small tables", "fresh"):
        for name, each in runs.items():
            read = read_by(app, *each)
            assert read.total() < bound, (name, statistics, read)
            if name not in UNPLACED:
                most = max((n for index, n in read.items() if "attachments" in index), default=0)
                assert most < ATTACHMENTS / 2, (name, statistics, read)
        app.sql("ANALYZE")
    # At this cost, as in a large table, sorting every vector looks cheaper than the walk.
    admin.db.run(Sql("SET random_page_cost = 20"), Sql("DISCARD PLANS"))
    assert read_by(app, admin, SEARCHES["workspace"]).total() < bound


def test_a_small_scope_does_not_go_through_the_backlog_of_the_rest(app, api):
    tell(api, *chatter(30, 0))
    state(api, *chatter(30, 1))
    app.work("embed")
    tell(api, "fresh")
    tell(api, *chatter(GROWTH, 2), session="long", peer="bo")
    ctx = app.context("w")

    for name in ("session", "peer", "conclusions"):
        assert read_by(app, ctx, SEARCHES[name])["passages_pkey"] < GROWTH / 2, name
    assert status(api)["pending_embeddings"] == GROWTH


@pytest.mark.parametrize("answer", [200, 503])
def test_conclusions_with_a_backlog_take_four_round_trips(make_app, app, api, embedder, answer):
    tell(api, "hello")
    state(api, *chatter(99, 0), "bees")
    state(api, *chatter(100, 1))
    embedder.status = answer
    with CountingProxy(app.env["DATABASE_URL"]) as proxy:
        counted = make_app(like=app, DATABASE_URL=proxy.url).client()
        query = Sample("POST", f"{W}/conclusions/query", {"query": QUERY, "filters": PAIR})
        assert round_trips(lambda: query, counted, proxy) == 4
