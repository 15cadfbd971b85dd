"""The doorbell, secrets and calls between functions, over AWS's protocols."""

import json
import subprocess

import pytest

from satchel.access import keys
from satchel.base import aws, doorbell
from satchel.base.errors import Unavailable
from satchel.base.invoke import invoke
from satchel.base.needs import Secret
from satchel.base.services import Services
from satchel_functions.runtime.tables import workers
from tests.support import environment, loopback
from tests.support.app import ok
from tests.support.aws import servers
from tests.support.aws.assembly import ACCOUNT
from tests.support.stack import SATCHEL

QUEUES = f"https://sqs.us-east-1.amazonaws.com/{ACCOUNT}/satchel-dev-"


@pytest.fixture
def sqs(moto):
    return servers.client("sqs", moto)


def services(url, **settings):
    return Services(
        environment.BASE | {"AWS_ENDPOINT_URL": url, "QUEUE_URL_PREFIX": QUEUES} | settings
    )


def counts(sqs, queue):
    found = sqs.get_queue_attributes(QueueUrl=QUEUES + queue, AttributeNames=["All"])["Attributes"]
    return int(found["ApproximateNumberOfMessages"]), int(
        found["ApproximateNumberOfMessagesDelayed"]
    )


def test_a_write_rings_sqs_and_the_message_says_nothing_of_it(moto, sqs, app, api):
    for worker in workers().values():
        sqs.create_queue(QueueName=f"satchel-dev-{getattr(worker.source, 'name', worker.name)}")
    app.provided[doorbell.doorbell] = doorbell.doorbell(services(moto))
    ok(api.post("/v3/workspaces", json={"id": "w"}))
    messages = [{"peer_id": "alice", "content": "I keep bees."}]

    ok(api.post("/v3/workspaces/w/sessions/s/messages", json={"messages": messages}), 201)

    [message] = sqs.receive_message(QueueUrl=QUEUES + "embed", MaxNumberOfMessages=10)["Messages"]
    assert message["Body"] == "{}"


@pytest.mark.parametrize(
    ("delay", "expected"), [(-5, (1, 0)), (0, (1, 0)), (900, (0, 1)), (901, (0, 0))]
)
def test_work_due_within_sqss_longest_delay_is_rung_then(moto, sqs, delay, expected):
    sqs.create_queue(QueueName="satchel-dev-embed")
    doorbell.ring(services(moto), "embed", delay)
    assert counts(sqs, "embed") == expected


def test_a_doorbell_that_cannot_be_sent_fails_no_write(moto, monkeypatch):
    lost = []
    monkeypatch.setattr(doorbell, "log_fault", lambda message, error: lost.append(error))
    doorbell.ring(services(moto), "missing")
    assert [type(error).__name__ for error in lost] == ["QueueDoesNotExist"]


def test_a_secret_is_fetched_once_and_again_when_it_is_old(moto):
    manager = servers.client("secretsmanager", moto)
    ours = services(moto, SECRET_SIGNING=manager.create_secret(Name="s", SecretString="one")["ARN"])
    assert aws.secret(ours, Secret("signing")) == "one"

    manager.put_secret_value(SecretId="s", SecretString="two")

    assert aws.secret(ours, Secret("signing")) == "one"
    assert aws.secret(ours, Secret("signing"), max_age=0) == "two"


def test_a_secret_that_cannot_be_fetched_is_an_outage(moto):
    with pytest.raises(Unavailable, match="signing"):
        keys.signing_secret(services(moto, SECRET_SIGNING="missing"))


def test_token_for_a_stage_is_signed_with_that_stages_secret(moto, monkeypatch):
    secret = "the signing secret of a deployed stage"
    servers.client("secretsmanager", moto).create_secret(
        Name="satchel/prod/signing", SecretString=secret
    )
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto)

    def token(stage):
        return subprocess.run([*SATCHEL, "token", "--stage", stage], capture_output=True, text=True)

    scope, _ = keys.authenticate(
        Services({"AUTH_JWT_SECRET": secret}), f"Bearer {token('prod').stdout}"
    )
    assert scope.admin
    missing = token("dev")
    assert (missing.returncode, missing.stdout) == (1, "")
    assert missing.stderr.startswith("satchel: cannot read the secret satchel/dev/signing")


def test_another_function_is_called_by_its_stages_name():
    def echo(method, target, headers, body):
        return 200, {}, [json.dumps([target, json.loads(body)]).encode()]

    with loopback.serve(echo) as url:
        answer = invoke(
            services(url, FUNCTION_NAME_PREFIX="satchel-dev-"), "encode", [1], seconds=30
        )

    assert answer == ["/2015-03-31/functions/satchel-dev-encode/invocations", [1]]


@pytest.mark.parametrize(
    ("status", "headers"), [(200, {"X-Amz-Function-Error": "Unhandled"}), (429, {})]
)
def test_a_function_that_fails_or_is_throttled_is_an_outage(status, headers):
    with (
        loopback.serve(lambda *request: (status, headers, [b"{}"])) as url,
        pytest.raises(Unavailable),
    ):
        invoke(services(url), "encode", [], seconds=30)


def test_a_connection_that_was_dropped_while_frozen_costs_no_call():
    calls = []

    def drop_the_first(*request):
        if calls.append(request) or len(calls) == 1:
            raise ConnectionAbortedError
        return 200, {}, [b"1"]

    with loopback.serve(drop_the_first) as url:
        assert invoke(services(url), "encode", [], seconds=30) == 1
