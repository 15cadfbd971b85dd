"""A scripted model on loopback, behind the wire formats of both providers."""

import json
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.support.loopback import Server

PROVIDERS = ["openai", "anthropic"]
KEY = "the-scripted-key"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


@dataclass
class Say:
    text: str = ""
    calls: list[tuple[str, dict]] = field(default_factory=list)
    cut_off: bool = False
    pause: Callable[[], object] | None = None
    """Runs after the first word is sent."""
    breaks: bool = False
    """The connection is closed before the reply ends."""


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


def call(name, **arguments):
    return Say(calls=[(name, arguments)])


@dataclass
class Asked:
    """One request, readable in the same way for both providers."""

    provider: str
    body: dict
    headers: dict

    @property
    def system(self):
        if self.provider == "openai":
            return self.body["messages"][0]["content"]
        return self.body["system"][0]["text"]

    @property
    def turns(self):
        return [_text(m["content"]) for m in self.body["messages"] if m["role"] != "system"]

    @property
    def text(self):
        """All but the system prompt, tool results included."""
        return "\n".join(self.turns)

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]

    @property
    def images(self):
        """Each as `(mime type, base64)`."""
        parts = [
            p for m in self.body["messages"] if isinstance(m["content"], list) for p in m["content"]
        ]
        urls = [p["image_url"]["url"] for p in parts if p["type"] == "image_url"]
        sources = [p["source"] for p in parts if p["type"] == "image"]
        return [tuple(url.removeprefix("data:").split(";base64,")) for url in urls] + [
            (source["media_type"], source["data"]) for source in sources
        ]


class ScriptedModel(Server):
    """Gives the replies queued with `will`, and then `default`.

    A reply is text, a dict to send as JSON, a `Say`, a `Fail`, or a function from `Asked` to one.
    """

    def __init__(self, provider="openai", default=None):
        super().__init__()
        self.provider, self.default = provider, default or Fail(400, "nothing is scripted")
        self.asked, self.script = [], deque()
        self.env = {
            "LLM_PROVIDER": provider,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
        }

    def will(self, *replies):
        self.script.extend(replies)

    def reply_to(self, asked):
        self.asked.append(asked)
        reply = self.script.popleft() if self.script else self.default
        if callable(reply):
            reply = reply(asked)
        if isinstance(reply, dict):
            reply = json.dumps(reply)
        return Say(reply) if isinstance(reply, str) else reply

    def respond(self, request):
        provider = {"/v1/chat/completions": "openai", "/v1/messages": "anthropic"}[request.path]
        body = json.loads(request.body)
        reply = self.reply_to(Asked(provider, body, request.named))
        if isinstance(reply, Fail):
            error = {"type": "error", "error": {"type": "scripted", "message": reply.message}}
            headers = {"Content-Type": "application/json"} | reply.headers
            request.reply(reply.status, headers, [json.dumps(error).encode()])
        else:
            events = (_openai if provider == "openai" else _anthropic)(reply, len(body["messages"]))
            request.reply(200, {"Content-Type": "text/event-stream"}, map(_framed, events))


def _framed(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _words(say):
    for n, word in enumerate(re.findall(r"\S+\s*|\s+", say.text)):
        yield word
        if n == 0 and say.pause:
            say.pause()


def _halves(arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return text[: len(text) // 2], text[len(text) // 2 :]


def _openai(say, turn):
    def chunk(delta, finish=None):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant"})
    for word in _words(say):
        yield chunk({"content": word})
    for n, (name, arguments) in enumerate(say.calls):
        opening = {"id": f"call_{turn}_{n}", "type": "function", "function": {"name": name}}
        for piece in opening, *({"function": {"arguments": half}} for half in _halves(arguments)):
            yield chunk({"tool_calls": [{"index": n} | piece]})
    if not say.breaks:
        yield chunk({}, "length" if say.cut_off else "tool_calls" if say.calls else "stop")
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        yield {"choices": [], "usage": usage}


def _anthropic(say, turn):
    def block(index, opening, deltas):
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    message = {"id": "msg", "type": "message", "role": "assistant", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message | {"model": "scripted"}}
    words = ({"type": "text_delta", "text": word} for word in _words(say))
    yield from block(0, {"type": "text", "text": ""}, words)
    for n, (name, arguments) in enumerate(say.calls, 1):
        opening = {"type": "tool_use", "id": f"call_{turn}_{n}", "name": name, "input": {}}
        halves = ({"type": "input_json_delta", "partial_json": h} for h in _halves(arguments))
        yield from block(n, opening, halves)
    if not say.breaks:
        stop = "max_tokens" if say.cut_off else "tool_use" if say.calls else "end_turn"
        usage = {"output_tokens": OUTPUT_TOKENS}
        yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
        yield {"type": "message_stop"}


def _text(content):
    if isinstance(content, list):
        return "\n".join(part.get("text") or part.get("content") or "" for part in content)
    return content or ""
