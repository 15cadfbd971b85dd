import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel.base.errors import Conflict, PreconditionFailed
from satchel.files import cards, managed, redaction
from tests.support.app import ok
from tests.support.conclusions import state
from tests.support.files import F, P, content, grep, listed, versions, write

AWKWARD = st.lists(st.sampled_from([*"\n\r -*#a\ufeff\u2028&", "&#10;", "#38;", "#13;"]))
REPORT = "/dreams/omni/al.md"


def card(api, query=""):
    return ok(api.get(f"{P}/card{query}"))["peer_card"]


def set_card(api, *entries, query=""):
    return ok(api.put(f"{P}/card{query}", json={"peer_card": entries}), 200)["peer_card"]


class Dreamer:
    def __init__(self, app):
        self.ctx = app.context("w")

    def read(self):
        return cards.from_rows(self.ctx.db.rows(cards.select(self.ctx, "al", "al")))

    def commit(self, seen, entries, *sources):
        ids = [source["id"] for source in sources]
        self.ctx.db.run(
            *managed.write_report(self.ctx, "al", "al", "omni", entries[-1], rests_on=ids),
            *managed.write_card(
                self.ctx, "al", "al", entries, based_on=seen, created_by="dream:omni", rests_on=ids
            ),
        )

    def add(self, entry, *sources):
        seen = self.read()
        self.commit(seen, [*(seen.entries if seen else []), entry], *sources)


def erase(app, conclusion):
    app.sql("DELETE FROM conclusions WHERE public_id = %(id)s", {"id": conclusion["id"]})
    redaction.redact(app.context())


def traces(app, word):
    tables = ("files", "file_versions", "passages")
    rows = [row for table in tables for row in app.sql(f"SELECT t::text FROM {table} t")]
    return [row for row in rows if word in str(row).lower()]


@given(st.lists(st.text() | AWKWARD.map("".join)))
def test_any_list_of_strings_survives_as_one_bullet_each(entries):
    assert cards.parse(cards.render(entries)) == entries
    assert cards.render(entries).count("\n") == len(entries)


def test_a_card_is_a_file_with_versions_that_can_be_edited_and_restored(api):
    ok(api.get(f"{P}/card"), 404)
    assert set_card(api, "Likes\0 tea", "Tall") == card(api) == ["Likes tea", "Tall"]
    assert content(api, "/card.md") == "- Likes tea\n- Tall\n"

    write(api, "/card.md", "\ufeff# Al\r\n\r\n* Short\r\n  - Kind\r\nNo bullet\r\n")
    assert card(api) == ["Short", "Kind", "No bullet"]
    ok(api.post(f"{F}/card.md/versions/1/restore"))
    assert card(api) == ["Likes tea", "Tall"]
    assert set_card(api) == card(api) == []
    assert {v["created_by"] for v in versions(api, "/card.md")} == {"user"}


def test_a_card_of_another_peer_is_the_observers_file_and_goes_with_that_peer(app, api):
    set_card(api, "Keeps bees", query="?target=bo")

    assert (card(api), card(api, "?target=bo")) == (None, ["Keeps bees"])
    assert listed(api, filters={"managed_by": "system"}) == ["/cards/bo.md"]
    assert ok(api.get("/v3/workspaces/w/peers/bo/card")) == {"peer_card": None}
    set_card(api, "Tall", query="?target=al")
    app.sql("UPDATE peers SET name = NULL WHERE name = 'bo'")
    ctx = app.context("w")
    ctx.db.run(managed.remove_about_deleted_peers(ctx))
    assert listed(api) == ["/card.md"]


def test_managed_paths_are_reserved(app, api):
    write(api, "/a.md", "")
    Dreamer(app).add("Tall")
    refused = [
        *(
            api.post(F, json={"path": path, "content": ""})
            for path in ("/dreams/a.md", "/cards/al.md", "/cards/bo", "/cards/a/b.md", "/cards/.md")
        ),
        api.put(F + REPORT, json={"content": ""}),
        api.patch(F + REPORT, json={"append": "x"}),
        api.post(f"{F}{REPORT}/versions/1/restore"),
        api.patch(f"{F}/card.md", json={"move_to": "/b.md"}),
        api.patch(f"{F}/a.md", json={"move_to": "/cards/bo.md"}),
    ]

    assert {ok(reply, 422)["code"] for reply in refused} == {"reserved_path"}
    assert listed(api, filters={"managed_by": "dream:omni"}) == [REPORT]
    assert versions(api, "/card.md")[0]["created_by"] == "dream:omni"


@pytest.mark.parametrize("meanwhile", ["created", "edited", "made again"])
def test_background_work_never_overwrites_what_a_user_did_meanwhile(app, api, meanwhile):
    dreamer = Dreamer(app)
    if meanwhile != "created":
        set_card(api, "Old")
    seen = dreamer.read()
    if meanwhile == "made again":
        ok(api.delete(f"{F}/card.md"))
    set_card(api, "Mine")

    with pytest.raises(PreconditionFailed):
        dreamer.commit(seen, ["Dreamt"])

    assert (card(api), listed(api)) == (["Mine"], ["/card.md"])


def test_erasure_takes_what_rested_on_a_conclusion_and_leaves_the_rest(app, api):
    write(api, "/a.md", "")
    early, secret, late = state(api, "one", "two", "three")
    dreamer = Dreamer(app)
    dreamer.add("Likes tea", early)
    dreamer.add("The pin is Zanzibar", secret)
    set_card(api, *card(api), "Written by hand")
    dreamer.commit(dreamer.read(), ["Likes tea", "Written by hand", "Pin: Zanzibar", "Tall"], late)
    in_flight = dreamer.read()

    erase(app, secret)

    assert traces(app, "zanzibar") == grep(api, "zanzibar") == []
    assert card(api) == ["Likes tea", "Written by hand"]
    assert [v["redacted"] for v in versions(api, "/card.md")] == [False, True, True, True, False]
    reports = [v["content"] for v in versions(api, REPORT)]
    assert reports == ["Likes tea", *[redaction.NOTICE] * 3]
    with pytest.raises(PreconditionFailed):
        dreamer.commit(in_flight, in_flight.entries, late)
    with pytest.raises(Conflict, match="deleted"):
        dreamer.add("Zanzibar", secret)

    erase(app, late)
    assert traces(app, "tall") == []


def test_erasure_reaches_entries_whose_first_version_retention_has_dropped(make_app):
    app = make_app(FILE_MAX_VERSIONS_PER_FILE="2")
    api = app.client()
    set_card(api)
    [secret] = state(api, "one")
    Dreamer(app).add("Zanzibar", secret)
    for n in range(3):
        set_card(api, *card(api), f"Entry {n}")

    erase(app, secret)

    assert traces(app, "zanzibar") == []
    assert card(api)[-1] == "Entry 2"
