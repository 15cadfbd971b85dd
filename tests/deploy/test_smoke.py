"""`satchel smoke`."""

import subprocess

import httpx
import pytest

from satchel_local import smoke
from tests.support import loopback
from tests.support.app import ok
from tests.support.stack import SATCHEL


def run(stack, **env):
    command = [*SATCHEL, "smoke", stack.url]
    return subprocess.run(command, env=stack.client_env | env, capture_output=True, text=True)


def test_it_passes_on_a_working_stack_and_leaves_nothing_behind(stack):
    result = run(stack)

    assert result.returncode == 0, result.stderr
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["ok"] * 10 + ["skip", "ok"]
    with stack.client() as api:
        workspaces = ok(api.post("/v3/workspaces/list", json={}))["items"]
    assert not [each for each in workspaces if each["id"].startswith("smoke-")]


def test_it_names_the_step_that_failed(stack):
    result = run(stack, SATCHEL_API_KEY="wrong")

    assert result.returncode == 1
    assert result.stderr.startswith("satchel: the step 'create a workspace' failed: POST")
    assert "401" in result.stderr


@pytest.mark.parametrize(
    ("last", "cause"), [(b'{"done": true}', "buffers"), (b'{"done": false}', "ended early")]
)
def test_a_chat_that_is_buffered_or_cut_short_fails(last, cause, monkeypatch):
    monkeypatch.setattr(smoke, "STREAM_SECONDS", 30)
    stream = b'data: {"delta": {"content": "Hi"}, "done": false}\n\ndata: %b\n\n' % last
    with (
        loopback.serve(lambda *request: (200, {}, [stream])) as url,
        httpx.Client(base_url=url) as api,
        pytest.raises(smoke.Wrong, match=cause),
    ):
        smoke.MainJob(api, 1).chat()
