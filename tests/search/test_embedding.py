import threading

import numpy as np
import pytest

from satchel.search import embedding
from satchel.search.encoder import download
from satchel.search.settings import EmbeddingSettings
from satchel.search.vectors import sketch
from tests.support.app import ok
from tests.support.conclusions import state
from tests.support.embedder import KEY, Embedder
from tests.support.files import write
from tests.support.search import WORDS_ONLY, W, found, recalled, status, tell, texts

NOTES = [f"note{n} about topic{n}" for n in range(25)]


def by_words_alone(api, query):
    return WORDS_ONLY in api.post(f"{W}/search", json={"query": query}).headers


def models(app):
    return [row["n"] for row in app.sql("SELECT count(*) AS n FROM vectors GROUP BY model")]


def test_a_write_embeds_nothing_and_is_found_by_meaning_with_no_worker(api, embedder):
    embedder.synonyms = {"automobile": "car"}
    tell(api, "the soup is cold", "my car is red", "a dog barks")
    assert embedder.calls == []

    assert found(api, "automobile")[0] == "my car is red"
    assert len(embedder.calls) == 1
    assert status(api)["pending_embeddings"] == 0


def test_a_search_embeds_only_the_newest_of_its_own_scope(make_app, embedder):
    api = make_app(**embedder.env, FILE_BACKGROUND_EMBED_CHUNK_THRESHOLD="2").client()
    tell(api, "one", "two", "three")
    tell(api, "elsewhere", session="other")

    assert "one" in found(api, "one", f"{W}/sessions/s")
    assert embedder.texts == ["one", "al: three", "al: two"]


def test_in_an_outage_all_is_stored_found_by_words_and_embedded_later(app, api, embedder):
    embedder.status = 500
    tell(api, "I keep bees", "the soup is cold")
    state(api, "Al sells honey")
    app.work("embed")

    assert found(api, "bees") == ["I keep bees"]
    assert by_words_alone(api, "bees")
    body = {"query": "honey", "distance": 0.5, "filters": {"observer": "al", "observed": "al"}}
    assert len(ok(api.post(f"{W}/conclusions/query", json=body))) == 1
    waiting = status(api)
    assert (waiting["pending_embeddings"], waiting["failed_work_units"]) == (3, 0)
    assert "500" in waiting["blocked_reason"]
    assert KEY not in waiting["blocked_reason"]

    embedder.status = 200
    app.advance(600)
    app.work("embed")

    assert status(api)["pending_embeddings"] == 0
    assert not by_words_alone(api, "bees")


def test_a_search_does_not_wait_for_a_hung_embedder(make_app, embedder):
    api = make_app(**embedder.env, EMBEDDING_QUERY_TIMEOUT_SECONDS="0.05").client()
    tell(api, "I keep bees")
    released = threading.Event()
    embedder.meanwhile = lambda body: released.wait()

    reply = api.post(f"{W}/recall", json={"query": "bees"})
    released.set()

    assert [hit["text"] for hit in ok(reply)] == ["I keep bees"]
    assert reply.headers[WORDS_ONLY] == "words-only"


def test_batches_shrink_to_what_the_server_takes_and_a_long_text_is_cut(app, api, embedder):
    embedder.as_numbers = True
    embedder.refuses = lambda body: len(body["input"]) > 10 or max(map(len, body["input"])) > 300
    tell(api, *NOTES[:12], "long " * 150, *NOTES[13:])

    app.work("embed")

    assert models(app) == [25]
    assert status(api)["failed_work_units"] == 0


def test_a_text_that_is_always_refused_fails_alone(app, api, embedder):
    embedder.refuses = lambda body: any("topic7" in text for text in body["input"])
    tell(api, *NOTES)

    app.work("embed")

    assert models(app) == [24]
    assert (status(api)["pending_embeddings"], status(api)["failed_work_units"]) == (0, 1)
    assert found(api, "note7")[0] == NOTES[7]


def test_a_refused_setting_blocks_the_work_and_drops_none(make_app, embedder):
    embedder.refuses = lambda body: "dimensions" in body
    app = make_app(**embedder.env, EMBEDDING_DIMENSIONS="64")
    tell(app.client(), *NOTES)

    app.work("embed")

    assert status(app.client())["pending_embeddings"] == 25
    assert "400" in status(app.client())["blocked_reason"]


def test_calls_stay_within_openais_limits(app, api, embedder):
    rows = "".join(f"{n},{'é' * 1500}\n" for n in range(150))
    write(api, "/wide.csv", "id,text\n" + rows, mime_type="text/csv")

    app.work("embed")

    assert len(embedder.texts) == 150
    assert max(len("".join(call["input"]).encode()) for call in embedder.calls) <= 300_000


def test_only_what_changed_is_embedded_again(app, api, embedder):
    write(api, "/a.md", "# One\nalpha\n# Two\nbeta\n")
    app.work("embed")
    embedder.calls.clear()

    write(api, "/a.md", "# New\ngamma\n# One\nalpha\n# Two\nbeta\n")
    write(api, "/copy.md", "# One\nalpha\n")
    app.work("embed")

    assert embedder.texts == ["New\n# New\ngamma"]
    cited = recalled(api, "beta")[0]["citation"]
    assert (cited["version"], cited["line_start"], cited["line_end"]) == (2, 5, 6)


def test_a_file_rewritten_while_it_is_embedded_never_shows_its_old_text(app, api, embedder):
    write(api, "/a.md", "blue door")

    def rewrite(body):
        embedder.meanwhile = lambda body: None
        write(api, "/a.md", "green gate")

    embedder.meanwhile = rewrite
    app.work("embed")

    assert texts(api, "blue door") == ["green gate"]
    assert models(app) == [1]


@pytest.mark.parametrize("change", [{"EMBEDDING_DIMENSIONS": "1024"}, {"EMBEDDING_MODEL": "new"}])
def test_the_old_model_serves_until_a_new_one_is_complete(
    make_app, app, api, embedder, change, monkeypatch
):
    monkeypatch.setitem(embedding.BATCH, "openai", 10)
    embedder.synonyms = {"automobile": "car"}
    tell(api, *NOTES, "my car is red")
    app.work("embed")
    old = embedder.calls[0] | {"input": None}
    app = make_app(like=app, **change)
    api = app.client()
    embedder.calls.clear()

    def is_new(body):
        return body | {"input": None} != old

    # The new model answers a probe and one batch, and then has an outage.
    embedder.meanwhile = lambda body: setattr(
        embedder, "status", 503 if is_new(body) and sum(map(is_new, embedder.calls)) >= 2 else 200
    )
    app.ring("reconcile")
    app.work("embed")

    assert status(api)["pending_embeddings"] == 16
    assert status(api)["reembedding"] | {"model": ""} == {"model": "", "done": 10, "total": 26}
    assert found(api, "automobile")[0] == "my car is red"
    tell(api, "a car", session="later")
    assert "a car" in found(api, "automobile", limit=2)

    embedder.meanwhile, embedder.status = lambda body: None, 200
    app.advance(600)
    app.work("embed")

    assert (status(api)["pending_embeddings"], status(api)["reembedding"]) == (0, None)
    assert sum(len(call["input"]) for call in embedder.calls if is_new(call)) == 1 + 27
    assert models(app) == [27]
    assert set(found(api, "automobile", limit=2)) == {"a car", "my car is red"}
    assert is_new(embedder.calls[-1])
    app.ring("reconcile")
    assert len(app.sql("SELECT 1 FROM pg_indexes WHERE indexname LIKE 'vectors_hnsw%'")) == 1


def test_a_server_that_changes_its_dimensions_is_noticed(app, api, embedder):
    tell(api, *NOTES)
    app.work("embed")
    embedder.dimensions = 3072

    assert by_words_alone(api, "note3")
    app.work("embed")

    assert not by_words_alone(api, "note3")
    assert app.sql("SELECT DISTINCT vector_dims(embedding) AS n FROM vectors") == [{"n": 3072}]


def test_conclusions_are_found_by_meaning_while_a_model_is_replaced_at_once(app, api, embedder):
    tell(api, "hello")
    state(api, "Al sells honey")
    app.work("embed")
    embedder.dimensions = 512
    by_words_alone(api, "hello")
    embedder.meanwhile = lambda body: setattr(
        embedder, "status", 200 if body["input"] == ["hello"] else 503
    )
    app.work("embed")
    embedder.meanwhile, embedder.status = lambda body: None, 200

    body = {"query": "bees", "filters": {"observer": "al", "observed": "al"}}
    assert len(ok(api.post(f"{W}/conclusions/query", json=body))) == 1


def test_no_text_goes_to_a_server_that_is_no_longer_named(make_app, app, api, embedder):
    tell(api, *NOTES)
    app.work("embed")
    embedder.calls.clear()

    with Embedder() as other:
        app = make_app(like=app, **other.env)
        assert status(app.client())["pending_embeddings"] == 25
        assert found(app.client(), "note3")[0] == NOTES[3]
        app.work("embed")

        assert not by_words_alone(app.client(), "note3")
    assert (embedder.calls, models(app)) == ([], [25])


def test_the_default_model_finds_by_meaning_and_ignores_a_key_that_lies_about(make_app, embedder):
    api = make_app(**embedder.env | {"EMBEDDING_PROVIDER": ""}).client()
    for n, text in enumerate(["The invoice is overdue", "My puppy chews shoes", "It rains"]):
        tell(api, text, session=f"s{n}")

    assert found(api, "dog")[0] == "My puppy chews shoes"
    assert found(api, "unpaid bill")[0] == "The invoice is overdue"
    assert found(api, "what is the weather like?")[0] == "It rains"
    assert embedder.calls == []


@pytest.mark.parametrize("source", ["folder", "store"])
def test_a_local_model_is_loaded_from_where_the_settings_say(make_app, minio, tmp_path, source):
    name, where = f"mine/{source}", str(tmp_path) if source == "folder" else source
    app = make_app(EMBEDDING_MODEL=name, EMBEDDING_MODEL_SOURCE=where)
    tell(app.client(), "My puppy chews shoes")
    app.work("embed")
    assert name in status(app.client())["blocked_reason"]

    for key, path in download(EmbeddingSettings()).items():
        key = key.replace(EmbeddingSettings().name, name)
        if source == "store":
            stored = f"{app.env['STORAGE_PATH_PREFIX']}/models/{key}"
            minio.client.upload_file(str(path), app.env["STORAGE_BUCKET"], stored)
        else:
            (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / key).symlink_to(path)

    assert found(app.client(), "dog") == ["My puppy chews shoes"]


@pytest.mark.parametrize("dimensions", [8, 129, 384, 1024, 1027, 3072])
def test_sketches_differ_as_much_as_their_vectors(dimensions):
    a, other = np.random.default_rng(0).standard_normal((2, dimensions), "f4")

    for b in (a, a + other / 3, other, -a):
        angle = np.arccos(np.clip(a @ b / np.linalg.norm(a) / np.linalg.norm(b), -1, 1))
        differing = int.from_bytes(sketch(a)) ^ int.from_bytes(sketch(b))
        assert len(sketch(b)) == 128
        assert differing.bit_count() / 1024 == pytest.approx(angle / np.pi, abs=0.06)


@pytest.mark.parametrize("way", ["direct", "through a proxy", "to no address"])
def test_the_provider_is_reached_as_the_settings_say(make_app, embedder, monkeypatch, way):
    """The stand-in is its own proxy, so only the form of the request tells them apart."""
    targets, answer = [], embedder.reply_to
    embedder.reply_to = lambda request, body: targets.append(request.path) or answer(request, body)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", embedder.url if way == "through a proxy" else "")
    base = "http://127.0.0.1:no-port" if way == "to no address" else f"{embedder.url}/v1"
    api = make_app(**embedder.env | {"OPENAI_BASE_URL": base}).client()
    tell(api, "bees")

    assert found(api, "bees") == ["bees"]
    wanted = {"direct": ["/v1/embeddings"], "through a proxy": [f"{base}/embeddings"]}
    assert targets == wanted.get(way, [])
