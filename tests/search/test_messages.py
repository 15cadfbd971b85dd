import random

import pytest

from satchel.search import survey, words
from tests.support.app import ok
from tests.support.search import W, found, tell


def test_each_route_searches_its_own_messages(api):
    tell(api, "bees one")
    tell(api, "bees two", peer="bo")
    tell(api, "bees three", session="t")
    tell(api, "bees four", workspace="/v3/workspaces/other")

    assert set(found(api, "bees")) == {"bees one", "bees two", "bees three"}
    assert set(found(api, "bees", f"{W}/peers/al")) == {"bees one", "bees three"}
    assert set(found(api, "bees", f"{W}/sessions/s")) == {"bees one", "bees two"}
    for missing in (f"{W}/peers/no", f"{W}/sessions/no", "/v3/workspaces/no"):
        assert found(api, "bees", missing) == []


def test_search_and_lists_agree_on_filters(api):
    tell(api, *({"content": f"task {n}", "metadata": {"priority": n}} for n in (2, 3, 10)))
    tell(api, "task none", peer="bo")
    high = {"metadata": {"priority": {"gte": 3}}}

    for filters, count in [
        (high, 2),
        ({"metadata": {"priority": {"in": [2, 10]}}}, 2),
        ({"OR": [high, {"peer_id": "bo"}]}, 3),
        ({"NOT": [high]}, 2),
        ({"peer_id": {"ne": "bo"}, "session_id": ["s"], "token_count": {"gt": 0}}, 3),
        ({"created_at": {"lt": "2001-01-01"}}, 0),
    ]:
        listed = ok(api.post(f"{W}/sessions/s/messages/list", json={"filters": filters}))["items"]
        assert sorted(found(api, "task", filters=filters)) == sorted(m["content"] for m in listed)
        assert len(listed) == count
    for filters in ({"metadata": {"priority": {"between": [1, 3]}}}, {"peer_perspective": 1}):
        assert api.post(f"{W}/search", json={"query": "", "filters": filters}).status_code == 422


def random_filter(rng, depth=0):
    choices = {
        "session_id": ["s", ["t", "u"], {"ne": "s"}, "*", "unknown"],
        "peer_id": ["al", ["al", "bo"], {"ne": "al"}, "*"],
        "metadata": [{"n": 0}, {"n": {"gt": 0}}],
    }
    if depth < 2:
        nested = [random_filter(rng, depth + 1) for _ in range(2)]
        choices |= {key: [nested] for key in ("AND", "AND\0", "OR", "NOT")}
    return {key: rng.choice(choices[key]) for key in rng.sample([*choices], rng.randint(1, 2))}


def test_any_filter_finds_what_lists_give_by_own_text_and_by_attachments(app, api, embedder):
    rng, upload = random.Random(0), f"{W}/attachments/upload"
    files = [ok(api.post(upload, files={"file": ("a.txt", b"Bees %d" % n)})) for n in range(6)]
    for n in range(18):
        message = {"content": f"task {n}", "metadata": {"n": n % 2}}
        message["attachments"] = [{"id": rng.choice(files)["id"]}]
        tell(api, message, session="stu"[n % 3], peer=rng.choice(["al", "bo", "cy"]))
    app.work()
    embedder.status, sizes = 503, set()  # by words alone, each query matches only one of the two

    for _ in range(25):
        body = {"filters": random_filter(rng)}
        pages = (ok(api.post(f"{W}/sessions/{s}/messages/list", json=body)) for s in "stu")
        listed = sorted(message["content"] for page in pages for message in page["items"])
        sizes.add(len(listed))
        for query in ("task", "bees"):
            assert sorted(found(api, query, limit=100, **body)) == listed, (query, body)
    assert len(sizes) > 4


def test_a_perspective_keeps_what_was_said_while_the_peer_was_there(api):
    tell(api, "news before")
    ok(api.post(f"{W}/sessions/s/peers", json={"bo": {}}))
    tell(api, "news during")
    ok(api.request("DELETE", f"{W}/sessions/s/peers", json=["bo"]))
    tell(api, "news after")

    assert found(api, "news", filters={"peer_perspective": "bo"}) == ["news during"]


def test_an_author_joins_at_the_start_of_a_batch_however_late_in_it(api):
    said = [f"news {n}" for n in range(60)]
    tell(api, *said[:-1], {"peer_id": "bo", "content": said[-1]})

    assert {*found(api, "news", limit=100, filters={"peer_perspective": "bo"})} == {*said}


def test_a_scope_keeps_its_current_sessions(api):
    tell(api, "news in")
    tell(api, "news out", session="t")
    ok(api.post(f"{W}/scopes", json={"id": "work"}))
    ok(api.post(f"{W}/scopes/work/sessions", json={"session_ids": ["s", "t"]}))
    ok(api.delete(f"{W}/scopes/work/sessions/t"))

    assert found(api, "news", scope="work") == ["news in"]
    assert api.post(f"{W}/search", json={"query": "", "scope": "no"}).status_code == 404
    both = {"query": "news", "scope": "work", "filters": {"session_id": "s"}}
    assert api.post(f"{W}/search", json=both).status_code == 422


def test_long_messages_do_not_crowd_out_the_rest(app, api):
    tell(api, *(f"Bees make honey {n}. " * 1200 for n in range(5)))
    tell(api, *(f"soup {n}" for n in range(5)), session="t")
    app.work("embed")

    assert len(set(found(api, "make honey"))) == 10


@pytest.mark.parametrize(
    ("others", "rare", "graph"),
    [
        pytest.param(600, 60, False, id="scan"),
        pytest.param(600, 200, True, id="graph"),
        pytest.param(600, 60, True, id="graph that comes up short"),
        pytest.param(20_000, 60, False, id="large", marks=pytest.mark.slow),
    ],
)
def test_a_filter_costs_no_results(app, api, embedder, monkeypatch, others, rare, graph):
    embedder.dimensions = 64
    if graph:
        monkeypatch.setattr(survey, "ALWAYS_SCANNED", 10)
        monkeypatch.setattr(survey, "SCAN_ADVANTAGE", 0)
        monkeypatch.setattr(words, "SMALL_SCOPE", 10)
    tell(api, *(f"bees make honey {n}" for n in range(others)))
    tell(api, *({"content": f"soup {n}", "metadata": {"rare": True}} for n in range(rare)))
    tell(api, {"content": "soup with honey and much else besides", "metadata": {"rare": True}})
    app.work("embed")
    app.sql("ANALYZE")
    filters = {"metadata": {"rare": True}}

    results = found(api, "bees make honey", filters=filters, limit=50)

    assert len(results) == 50
    assert all(text.startswith("soup") for text in results)
    embedder.status = 503
    assert len(found(api, "bees make honey", filters=filters)) == 1


def test_a_backlog_costs_no_results(api):
    tell(api, *(f"soup {n}" for n in range(120)))

    assert len(found(api, "bees", limit=100)) == 100


def test_among_common_words_the_best_passage_is_found(app, api, embedder):
    filler = "and then there was rather more to say about it all"
    tell(api, *(f"{['garden', 'kitchen'][n % 2]} {filler}" for n in range(1500)))
    tell(api, "garden garden", session="t")
    tell(api, f"kitchen garden {filler}", session="u")
    embedder.status = 503
    app.work("embed")

    assert found(api, "garden")[0] == "garden garden"
    assert f"kitchen garden {filler}" in found(api, "garden kitchen")


def test_a_scope_that_is_scanned_for_common_words_gives_its_best(app, api, embedder, monkeypatch):
    monkeypatch.setattr(words, "SMALL_SCOPE", 10)
    monkeypatch.setattr(words, "BUDGET", 20)
    monkeypatch.setattr(survey, "ALWAYS_SCANNED", 200)
    monkeypatch.setattr(survey, "SCAN_ADVANTAGE", 0)
    filler = "and then there was rather more to say about it all"
    tell(api, *[f"garden {filler}"] * 400, peer="bo")
    tell(api, *[f"garden {filler}"] * 50)
    tell(api, "garden garden", session="t")
    tell(api, *[f"garden {filler}"] * 50)
    embedder.status = 503
    app.work("embed")

    assert found(api, "garden", f"{W}/peers/al")[0] == "garden garden"


def test_another_tenant_changes_no_result(app, api):
    tell(api, *(f"bees {'honey ' * (n % 4)} jar{n}" for n in range(40)))
    app.work("embed")
    alone = ok(api.post(f"{W}/recall", json={"query": "honey jar7"}))

    tell(api, *(f"honey jar7 {n}" for n in range(300)), workspace="/v3/workspaces/other")
    app.work("embed")

    assert ok(api.post(f"{W}/recall", json={"query": "honey jar7"})) == alone
