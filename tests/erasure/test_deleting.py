import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from satchel.erasure import purge
from tests.support.app import ok, say
from tests.support.attachments import settled, share
from tests.support.conclusions import Reasoner, concluded
from tests.support.stack import eventually

W = "/v3/workspaces/w"
S = f"{W}/sessions/s"
SUMMARISE = """
    INSERT INTO summaries (session_id, kind, through_position, message_public_id, content,
                           token_count)
    SELECT session_id, %(kind)s, position, public_id, 'A summary.', 3 FROM messages
    WHERE public_id = %(id)s
"""


def delete(api, path):
    return ok(api.delete(path), 202)["erasure_id"]


def receipt(api, erasure):
    found = ok(api.get(f"/v3/erasures/{erasure}"))
    return found["status"], {kind: n for kind, n in found["counts"].items() if n}


def contents(api, query="size=100", session=S):
    return [m["content"] for m in ok(api.post(f"{session}/messages/list?{query}"))["items"]]


def recalled(api, query):
    return [hit["text"] for hit in ok(api.post(f"{W}/recall", json={"query": query, "limit": 50}))]


def test_one_message_goes_with_what_rests_on_it_and_the_others_stay(app, api):
    for at in range(0, 1000, 100):
        turns = [
            ("al", "my password is hunter2" if n == 500 else f"note {n}")
            for n in range(at, at + 100)
        ]
        written = say(api, S, *turns)
        if at in (400, 500):
            app.sql(SUMMARISE, {"kind": "short" if at == 400 else "long", "id": written[0]["id"]})
        if at == 500:
            secret, other = written[:2]
    reasoner = Reasoner(app)
    fact = reasoner.conclude("Al's password is hunter2", session="s", messages=[secret])
    reasoner.conclude("Al picks weak ones, as hunter2", level="inductive", premises=[fact])
    reasoner.conclude("Al takes notes", session="s", messages=[other])

    erasure = delete(api, f"{S}/messages/{secret['id']}")

    ok(api.get(f"{S}/messages/{secret['id']}"), 404)
    ok(api.delete(f"{S}/messages/{secret['id']}"), 404)
    assert ok(api.post(f"{S}/messages/list"))["total"] == 999
    assert contents(api, "size=2&page=251") == ["note 501", "note 502"]
    assert "hunter2" not in str(recalled(api, "password hunter2")) + api.get(f"{S}/context").text
    assert concluded(api) == ["Al takes notes"]
    summaries = ok(api.get(f"{S}/summaries"))
    assert (bool(summaries["short_summary"]), summaries["long_summary"]) == (True, None)
    assert receipt(api, erasure)[0] == "pending"
    app.work("erase")
    assert receipt(api, erasure) == ("done", {"messages": 1, "conclusions": 2, "summaries": 1})


def test_a_peer_goes_whole_and_the_other_peer_stays(app, api, monkeypatch):
    monkeypatch.setitem(purge.BATCH, "messages", 2)
    say(api, S, ("al", "bees one"), ("bo", "goats"), ("al", "bees two"), ("al", "bees three"))
    share(api, S, settled(app, api, b"bees in a file", "a.txt"), peer="al", content="bees")
    settled(app, app.client("w", peer="al"), b"bees, never attached", "b.txt")
    ok(api.post(f"{W}/peers/al/files", json={"path": "/a.md", "content": "bees noted"}), 201)
    ok(api.put(f"{W}/peers/bo/card?target=al", json={"peer_card": ["Keeps bees"]}))
    Reasoner(app).conclude("Al keeps bees", observer="bo", observed="al")

    erasure = delete(api, f"{W}/peers/al")

    assert recalled(api, "bees goats") == contents(api) == ["goats"]
    assert [peer["id"] for peer in ok(api.get(f"{S}/peers"))["items"]] == ["bo"]
    assert ok(api.post(f"{W}/attachments/list"))["total"] == 0
    say(api, S, ("al", "a namesake"))
    assert ok(api.get(f"{W}/peers/bo/card?target=al")) == {"peer_card": None}
    app.work("erase")
    counts = {"peers": 1, "messages": 4, "files": 1, "attachments": 2, "conclusions": 1}
    assert receipt(api, erasure) == ("done", counts)
    assert (contents(api), app.objects()) == (["goats", "a namesake"], [])
    assert app.sql("SELECT name FROM peers ORDER BY id") == [{"name": "bo"}, {"name": "al"}]


def test_an_attachment_goes_with_its_last_message(app, api):
    attachment = settled(app, api, b"the lease runs to May", "lease.txt")
    share(api, S, attachment)
    clone = ok(api.post(f"{S}/clone"), 201)["id"]

    delete(api, S)
    app.work("erase")
    ok(api.get(f"{W}/attachments/{attachment['id']}"))
    delete(api, f"{W}/sessions/{clone}")

    ok(api.get(f"{W}/attachments/{attachment['id']}"), 404)
    app.work("erase")
    assert app.objects() == app.sql("SELECT id FROM attachments") == []


def test_deleting_an_attachment_keeps_its_message_and_takes_its_tokens_off(app, api):
    attachment = settled(app, api, b"the lease runs to May", "lease.txt")
    message = share(api, S, attachment, content="hello world")
    path = f"{W}/attachments/{attachment['id']}"
    ok(app.client("w", session="s").delete(path), 401)
    ok(app.client("w", session="other").delete(path), 404)

    erasure = delete(api, path)

    left = ok(api.get(f"{S}/messages/{message['id']}"))
    assert (left["attachments"], left["token_count"]) == (None, 2)
    assert recalled(api, "lease") == ["hello world"]
    app.work("erase")
    assert (receipt(api, erasure), app.objects()) == (("done", {"attachments": 1}), [])


def test_a_workspace_goes_once_its_sessions_have_and_spares_its_namesake(app, api):
    share(api, S, settled(app, api, b"old text", "a.txt"))
    assert ok(api.delete(W), 409)["code"] == "workspace_has_sessions"
    session = delete(api, S)

    workspace = delete(api, W)

    assert ok(api.post("/v3/workspaces/list"))["total"] == 0
    ok(api.delete(W), 404)
    share(api, S, kept := settled(app, api, b"new text", "a.txt"), content="new")
    app.work("erase")
    assert receipt(api, session)[0] == "done"
    counts = dict.fromkeys(["workspaces", "sessions", "peers", "messages", "attachments"], 1)
    assert receipt(api, workspace) == ("done", counts)
    assert contents(api) == ["new"]
    assert [kept["id"] in stored["Key"] for stored in app.objects()] == [True]


def test_a_retried_delete_does_not_take_a_namesake(api):
    say(api, S, ("al", "old"))
    first = ok(api.delete(S, headers={"Idempotency-Key": "k"}), 202)
    say(api, S, ("al", "new"))

    assert ok(api.delete(S, headers={"Idempotency-Key": "k"}), 202) == first
    assert contents(api) == ["new"]


def test_a_receipt_is_for_the_scope_that_asked_and_an_admin(app, api):
    say(api, S, ("al", "hi"))
    erasure = delete(own := app.client("w", session="s"), S)

    for client, status in (
        (own, 200),
        (api, 200),
        (app.client("w", "al"), 404),
        (app.client("v"), 404),
    ):
        ok(client.get(f"/v3/erasures/{erasure}"), status)


@pytest.mark.parametrize("seed", range(3))
def test_pages_stay_exact_whatever_is_deleted(app, api, seed):
    chance, log = random.Random(seed), []
    for at in range(0, 900, 100):
        peers = ["al", "bo"] if 200 <= at < 600 else ["cy"] if seed else ["al", "cy"]
        log += say(api, S, *[(chance.choice(peers), str(n)) for n in range(at, at + 100)])
    for message in chance.sample(log, 8):
        delete(api, f"{S}/messages/{message['id']}")
        log.remove(message)

    for peer in ("bo", "al"):
        delete(api, f"{W}/peers/{peer}")
        log = [message for message in log if message["peer_id"] != peer]
        for _ in ("hidden", "erased"):
            size, reverse = chance.randint(30, 100), chance.random() < 0.5
            queries = (
                f"size={size}&page={n}&reverse={reverse}" for n in range(1, len(log) // size + 3)
            )
            found = [content for query in queries for content in contents(api, query)]
            assert found == [message["content"] for message in log][:: -1 if reverse else 1]
            app.work("erase")


@pytest.mark.parametrize("held", ["al", "bo"])
def test_a_write_that_waits_for_an_author_does_not_hold_its_session(app, api, held):
    """A deletion locks the peer and then its sessions, so the other order would deadlock."""
    turns = ("al", "one"), ("bo", "two")
    say(api, S, *turns)
    blocked = """SELECT 1 FROM pg_stat_activity
                 WHERE datname = current_database() AND wait_event_type = 'Lock'"""

    with ThreadPoolExecutor(1) as thread, psycopg.connect(app.env["DATABASE_URL"]) as deletion:
        deletion.execute("SELECT FROM peers WHERE name = %s FOR UPDATE", [held])
        write = thread.submit(say, api, S, *turns)
        eventually(lambda: app.sql(blocked))
        deletion.execute("SELECT FROM sessions FOR NO KEY UPDATE NOWAIT")

    assert len(write.result()) == 2


def test_the_count_stays_right_when_writes_race_with_their_authors_deletion(app, api):
    say(api, S, ("al", "first"), ("bo", "stays"))

    def act(n):
        if n % 5 == 0:
            assert api.delete(f"{W}/peers/al").status_code in (202, 404)
        else:
            say(api, S, ("al", str(n)), ("bo", str(n)))

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(act, range(40)))
    app.work("erase")

    [stored] = app.sql("SELECT count(*) FROM messages")
    assert ok(api.post(f"{S}/messages/list"))["total"] == stored["count"] == len(contents(api))
