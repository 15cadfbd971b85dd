"""A webhook endpoint on loopback."""

import json
from dataclasses import dataclass
from email.message import Message

from tests.support.loopback import Server

SECRET = "the tests' webhook secret"
SETTINGS = {"WEBHOOK_SECRET": SECRET, "WEBHOOK_ALLOW_LOOPBACK": "true"}
"""For `make_app`."""


@dataclass
class Received:
    path: str
    headers: Message
    body: bytes


class Receiver(Server):
    """Answers with each of `answers` in turn, then 200. One is a status, or takes the request."""

    def __init__(self, tls=None):
        super().__init__(tls)
        self.url += "/hook"
        self.received, self.answers = [], []
        self.otherwise = lambda received: 200
        """Gives the status once `answers` has run out."""

    def respond(self, request):
        self.received.append(got := Received(request.path, request.headers, request.body))
        answer = self.answers.pop(0) if self.answers else self.otherwise(got)
        if callable(answer):
            answer(request)
        else:
            request.reply(answer, {"Location": "/elsewhere"})

    @property
    def events(self):
        return [json.loads(each.body) for each in self.received]
