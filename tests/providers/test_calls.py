"""Calls through each real client, against a scripted server."""

import base64
import json
import threading

import pytest

from satchel import jobs, providers
from satchel.providers import Image, ModelError, Output, Prompt, Results, Tool, User
from tests.support import loopback
from tests.support.app import ok
from tests.support.model import KEY, PROVIDERS, Fail, Say, ScriptedModel, call

HELLO = Prompt("Be brief.", [User("Hello")], 100)


class Hive(Output):
    bees: int


@pytest.fixture(params=PROVIDERS)
def model(request):
    with ScriptedModel(request.param) as scripted:
        yield scripted


@pytest.fixture
def connect(make_app, model):
    def connected(**settings):
        app = make_app(**model.env | settings)
        ok(app.client().post("/v3/workspaces", json={"id": "w"}))
        ctx = app.context("w")
        return app, ctx, providers.choose(ctx.services, "test")

    return connected


def used(app):
    [row] = app.sql("SELECT calls, failed_calls, input_tokens, output_tokens FROM model_usage")
    return tuple(row.values())


def test_images_tools_and_their_results_reach_the_model(connect, model):
    app, ctx, llm = connect()
    tools = [Tool("look", "Looks.", {"type": "object", "properties": {}})]
    turns = [User("What is it?", [Image(b"png", "image/png")])]
    model.will(call("look", at="the hive"), "A hive.")

    first = providers.complete(ctx, llm, Prompt("Be brief.", turns, 100, tools))
    turns += [first, Results({first.calls[0].id: "It hums."})]
    second = providers.complete(ctx, llm, Prompt("Be brief.", turns, 100, tools, may_call=False))

    assert [(c.name, c.arguments) for c in first.calls] == [("look", '{"at": "the hive"}')]
    assert second.text == "A hive."
    asked = model.asked[1]
    assert asked.images == [("image/png", base64.b64encode(b"png").decode())]
    assert (asked.system, asked.tools, asked.turns[-1]) == ("Be brief.", ["look"], "It hums.")
    assert asked.body["tool_choice"] in ("none", {"type": "none"})
    assert "temperature" not in asked.body
    assert model.provider == "openai" or "cache_control" in asked.body["system"][0]
    assert used(app) == (2, 0, 200, 20)


def test_json_is_recovered_from_what_surrounds_it(connect, model):
    _, ctx, llm = connect()
    for reply in (
        '{"bees": 3}',
        '```json\n{"bees": 3}\n```',
        'Here {it} is: {"bees": 3, "more": "\\u0000\\ud83d"} Anything else?',
        '<think>Perhaps {"bees": 1}?</think>{"bees": 3}',
    ):
        model.will(reply)
        assert providers.structured(ctx, llm, HELLO, Hive) == Hive(bees=3)


def test_a_reply_of_no_use_is_a_failure_that_counts_in_usage(connect, model):
    app, ctx, llm = connect()
    for reply, cause in (
        (Say(cut_off=True), "empty. It reached its token limit"),
        (Say('{"bees": 3}', cut_off=True), "cut off"),
        ("Bees are insects.", "no JSON"),
        ({"wasps": 3}, "bees: Field required"),
    ):
        model.will(reply)
        with pytest.raises(ModelError, match=cause):
            providers.structured(ctx, llm, HELLO, Hive)
    assert used(app) == (4, 4, 400, 40)

    model.will(Say("Half a", breaks=True))
    with pytest.raises(ModelError, match="ended before"):
        providers.complete(ctx, llm, HELLO)
    assert used(app)[3] > 40


def test_refused_options_give_way_to_plainer_ones_and_stay_away(connect, model):
    _, ctx, llm = connect(LLM_REASONING_EFFORT="low")
    unknown = ["max_completion_tokens", "stream_options", "reasoning_effort"]
    unknown += ["response_format", "output_config"]

    def plain_server(asked):
        sent = [name for name in unknown if name in asked.body]
        return Fail(400, f"Unknown parameter: {sent[0]}") if sent else {"bees": 3}

    model.default = plain_server
    if model.provider == "anthropic":
        model.will(Fail(400, "This model does not support the effort parameter."))
    assert providers.structured(ctx, llm, HELLO, Hive).bees == 3
    learning = len(model.asked)
    assert providers.structured(ctx, llm, HELLO, Hive).bees == 3

    assert len(model.asked) == learning + 1
    assert model.asked[-1].body["max_tokens"] == 100
    assert '"bees"' in model.asked[-1].system


def test_a_server_without_tools_answers_without_them(make_app):
    with ScriptedModel() as model:
        model.will(Fail(400, "this-model does not support tools"), "Hello.")
        ctx = make_app(**model.env).context("w")
        prompt = Prompt("Be brief.", [User("Hello")], 100, [Tool("look", "Looks.", {})])
        answer = providers.complete(ctx, providers.choose(ctx.services, "test"), prompt)
    assert (answer.text, [asked.tools for asked in model.asked]) == ("Hello.", [["look"], []])


def test_outages_block_and_refusals_fail_in_the_providers_words_with_no_retry(connect, model):
    app, ctx, llm = connect(LLM_TIMEOUT_SECONDS="2")
    released = threading.Event()
    cases = [
        (Fail(401, f"Wrong key {KEY}"), jobs.Blocked, r"401: Wrong key \[key\]"),
        (Fail(404, "No such model"), jobs.Blocked, "No such model"),
        (Fail(429), jobs.Blocked, "429"),
        (Fail(500), jobs.Blocked, "500"),
        (Fail(400, "Your credit balance is too low"), jobs.Blocked, "credit"),
        (Fail(400, "The prompt is too long"), ModelError, "400: The prompt is too long"),
        (Say("One two", pause=released.wait), jobs.Blocked, "Timeout"),
    ]
    for reply, kind, said in cases:
        model.will(reply)
        with pytest.raises(kind, match=said):
            providers.complete(ctx, llm, HELLO)
    released.set()
    assert len(model.asked) == len(cases)
    assert used(app)[:2] == (len(cases), len(cases))


def test_the_budget_stops_calls_once_it_is_spent_and_until_the_next_day(connect, model):
    app, ctx, llm = connect(LLM_DAILY_TOKEN_BUDGET="220")
    model.default = "Hello."
    providers.complete(ctx, llm, HELLO)
    providers.complete(ctx, llm, HELLO)
    with pytest.raises(jobs.Blocked, match="LLM_DAILY_TOKEN_BUDGET"):
        providers.complete(ctx, llm, HELLO)
    assert len(model.asked) == 2

    app.sql("UPDATE model_usage SET day = day - 1")
    assert providers.complete(ctx, llm, HELLO).text == "Hello."


def test_a_missing_key_is_named(connect, model):
    name = model.provider.upper()
    _, ctx, _ = connect(**{f"{name}_API_KEY": "", f"{name}_BASE_URL": ""})
    client = providers.openai_client if name == "OPENAI" else providers.clients.anthropic_client
    with pytest.raises(jobs.Blocked, match=f"{name}_API_KEY"):
        client(ctx.services)


def test_on_aws_the_key_comes_from_the_secret_and_not_the_environment(connect, model):
    keys = json.dumps({f"{model.provider.upper()}_API_KEY": "from-the-secret"})
    secret = json.dumps({"SecretString": keys}).encode()
    with loopback.serve(lambda *request: (200, {}, [secret])) as url:
        _, ctx, llm = connect(SECRET_PROVIDERS="providers", AWS_ENDPOINT_URL=url)
        model.will("Hello.")
        providers.complete(ctx, llm, HELLO)
    headers = model.asked[0].headers
    assert headers.get("x-api-key", headers.get("authorization")).endswith("from-the-secret")


def test_a_key_alone_turns_no_provider_on(make_app):
    ctx = make_app(OPENAI_API_KEY="lying-around").context()
    assert "LLM_PROVIDER" in providers.unavailable(ctx.services)
    with pytest.raises(jobs.Blocked, match="LLM_PROVIDER"):
        providers.choose(ctx.services, "test")
