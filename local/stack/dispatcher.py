"""Stands in for SQS, EventBridge and Lambda's Invoke: it hands their events to the workers."""

import asyncio
import hmac
import io
import json
import random
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import unquote_plus

from satchel_functions.runtime.http import Response
from satchel_functions.runtime.tables import workers
from satchel_functions.runtime.worker import Invoked, Queue, Worker
from satchel_local.stack import events, frames, gateway
from satchel_local.stack.pool import Crashed, Pool
from satchel_local.stack.runner import Setup

BATCH_WINDOW_SECONDS, MOST_WINDOWS = 0.05, 20
RETRY_SECONDS = 5
STORAGE_EVENT_TRIES = 3


@dataclass(frozen=True)
class Faults:
    """What tests may do to doorbells and storage events: two chances, and a longest delay."""

    drop: float = 0
    double: float = 0
    delay: float = 0


class Dispatcher(asyncio.DatagramProtocol):
    def __init__(
        self, setup: Setup, requests: Pool, storage_prefix: str, storage_events_secret: str
    ) -> None:
        self.requests = requests
        self.storage_prefix, self.secret = storage_prefix, storage_events_secret
        self.faults, self.random = Faults(), random.Random(0)
        self.queues = {w.source.name: w for w in workers().values() if isinstance(w.source, Queue)}
        self.background = Pool(replace(setup, niceness=15), warm=1, most=12)
        # Each holds a model in memory, and a request may be waiting for it.
        self.invoked = {
            name: Pool(replace(setup, niceness=10), warm=1, most=3)
            for name, worker in workers().items()
            if isinstance(worker.source, Invoked)
        }
        self._rung: set[str] = set()
        self._running = Counter[str]()
        self._gathering: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def pools(self) -> list[Pool]:
        return [self.background, *self.invoked.values()]

    def datagram_received(self, data: bytes, addr: Any) -> None:
        message = frames.read(io.BytesIO(data))
        if "faults" in message:
            self.faults = Faults(**message["faults"])
        elif message["queue"] in self.queues:
            self._deliver(partial(self.ring, message["queue"]), message["delay"])

    def ring(self, queue: str) -> None:
        source = self.queues[queue].source
        assert isinstance(source, Queue)
        self._rung.add(queue)
        if queue not in self._gathering and self._running[queue] < source.concurrency:
            self._gathering.add(queue)
            self._running[queue] += 1
            self._spawn(self._answer(queue))

    def tick(self) -> None:
        """The schedule."""
        for name, worker in self.queues.items():
            if isinstance(worker.source, Queue) and worker.source.scheduled:
                self.ring(name)

    def object_created(self, bucket: str, key: str, size: int) -> None:
        for worker in events.object_workers(self.storage_prefix, key):
            event = events.object_created_event(bucket, key, size)
            self._deliver(partial(self._notify, worker, event), 0)

    async def storage_events(
        self, scope: gateway.Message, receive: gateway.Receive, send: gateway.Send
    ) -> None:
        """The ASGI application that the store's webhook calls."""
        given = dict(scope["headers"]).get(b"authorization", b"")
        if not hmac.compare_digest(given, f"Bearer {self.secret}".encode()):
            return await gateway.reply(send, Response(401))
        body = await gateway.read_body(receive, gateway.GATEWAY_BYTES)
        for record in json.loads(body or "{}").get("Records", ()):
            bucket, stored = record["s3"]["bucket"]["name"], record["s3"]["object"]
            self.object_created(bucket, unquote_plus(stored["key"]), stored.get("size", 0))
        await gateway.reply(send, Response(204))

    async def serve_invoke(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        with closing(writer), suppress(Crashed, TimeoutError, EOFError, asyncio.CancelledError):
            name, payload = await frames.receive(reader)
            answer = await self.invoked[name].call(name, payload, workers()[name].timeout)
            if not writer.is_closing():
                writer.write(frames.pack(answer))

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _deliver(self, action: Callable[[], None], delay: float) -> None:
        chance = self.random.random
        if chance() >= self.faults.drop:
            for _ in range(1 + (chance() < self.faults.double)):
                asyncio.get_running_loop().call_later(delay + chance() * self.faults.delay, action)

    async def _answer(self, queue: str) -> None:
        """Rings that arrive close together are answered by one invocation.

        It also lets a burst of requests pass, as a worker's low priority does not reach Postgres.
        """
        for _ in range(MOST_WINDOWS):
            await asyncio.sleep(BATCH_WINDOW_SECONDS)
            if not self.requests.crowded:
                break
        self._gathering.discard(queue)
        self._rung.discard(queue)
        worker = self.queues[queue]
        try:
            result = await self.background.call(
                worker.name, events.sqs_event(queue), worker.timeout
            )
            failed = bool(result["batchItemFailures"])
        except (Crashed, TimeoutError):
            failed = True
        self._running[queue] -= 1
        if queue in self._rung:
            self.ring(queue)
        elif failed:
            asyncio.get_running_loop().call_later(RETRY_SECONDS, self.ring, queue)

    def _notify(self, worker: Worker, event: events.Event) -> None:
        async def invoke_with_retries() -> None:
            for _ in range(STORAGE_EVENT_TRIES):
                with suppress(Crashed, TimeoutError):
                    await self.background.call(worker.name, event, worker.timeout)
                    return
                await asyncio.sleep(RETRY_SECONDS)

        self._spawn(invoke_with_retries())

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
