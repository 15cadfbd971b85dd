"""The stand-in for SQS, with stand-ins for its pools."""

import asyncio
from itertools import chain, repeat

import pytest

from satchel_local.stack import dispatcher
from satchel_local.stack.runner import Setup


class Requests:
    """It is crowded the first so many times that it is asked."""

    def __init__(self, times):
        self.answers, self.asked = chain(repeat(True, times), repeat(False)), 0

    @property
    def crowded(self):
        self.asked += 1
        return next(self.answers)


@pytest.mark.parametrize(("crowded", "windows"), [(0, 1), (3, 4), (999, dispatcher.MOST_WINDOWS)])
def test_work_lets_a_burst_of_requests_pass_but_is_not_starved(
    monkeypatch, tmp_path, crowded, windows
):
    monkeypatch.setattr(dispatcher, "BATCH_WINDOW_SECONDS", 0)
    requests = Requests(crowded)
    queues = dispatcher.Dispatcher(Setup({}, tmp_path, tmp_path), requests, "", "")

    async def windows_waited():
        waited = asyncio.Future()

        async def call(name, event, seconds):
            waited.set_result(requests.asked)
            return {"batchItemFailures": []}

        monkeypatch.setattr(queues.background, "call", call)
        queues.ring("embed")
        return await asyncio.wait_for(waited, 30)

    assert asyncio.run(windows_waited()) == windows
