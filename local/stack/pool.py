"""Processes that run functions. As on Lambda, there are more of them while events have to wait."""

import asyncio
import multiprocessing
import multiprocessing.forkserver
import os
import signal
import socket
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from typing import Any

from satchel_local.stack import frames, runner

PATIENCE_SECONDS, LONGEST_WAIT_SECONDS = 0.05, 0.5
IDLE_SECONDS = 300

FORKS = multiprocessing.get_context("forkserver")


class Crashed(Exception):
    """The function raised, or its process died."""


def start_fork_server() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin, and take the others' cores
    FORKS.set_forkserver_preload(["satchel_local.stack.preload"])
    multiprocessing.forkserver.ensure_running()


@dataclass(eq=False)
class Instance:
    process: BaseProcess
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    idle_since: float = 0

    def kill(self) -> None:
        self.writer.close()
        if self.process.pid and self.process.is_alive():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()


class Pool:
    def __init__(self, setup: runner.Setup, *, warm: int, most: int) -> None:
        self.setup, self.warm, self.most = setup, warm, most
        self.instances: set[Instance] = set()
        self._given = 0
        self._idle: list[Instance] = []
        self._waiting: deque[asyncio.Future[Instance]] = deque()
        self._starting: set[asyncio.Task[None]] = set()

    @property
    def crowded(self) -> bool:
        """Events are waiting for a process."""
        return bool(self._waiting)

    async def start(self) -> None:
        for _ in range(self.warm):
            await self._add()

    async def call(
        self,
        name: str,
        event: Any,
        seconds: float,
        on_frame: Callable[[str, Any], Awaitable[None]] | None = None,
    ) -> Any:
        """The function's result. Past `seconds` its process is killed, with `TimeoutError`."""
        async with asyncio.timeout(seconds):
            instance = await self._take()
            try:
                instance.writer.write(frames.pack((name, event)))
                kind, value = await frames.receive(instance.reader)
                while on_frame and kind in ("head", "chunk"):
                    await on_frame(kind, value)
                    kind, value = await frames.receive(instance.reader)
            except BaseException as error:
                self._retire(instance)
                if isinstance(error, EOFError | ConnectionError):
                    raise Crashed(f"The process of {name} died.") from None
                raise
        self._give(instance)
        if kind == "error":
            raise Crashed(value)
        return value

    def shrink(self) -> None:
        stale = asyncio.get_running_loop().time() - IDLE_SECONDS
        while self._idle and self._idle[0].idle_since < stale and len(self.instances) > self.warm:
            self._retire(self._idle.pop(0))

    def stop(self) -> None:
        self.most = 0
        for instance in list(self.instances):
            self._retire(instance)

    async def _take(self) -> Instance:
        while self._idle:
            instance = self._idle.pop()  # the one used last, whose caches are warmest
            if not instance.reader.at_eof():
                return instance
            self._retire(instance)
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[Instance] = loop.create_future()
        self._waiting.append(turn)
        timer: asyncio.TimerHandle

        def grow_if_stuck(given: int, until: float) -> None:
            """A line that moves is short of cores, and a cold process would only slow it down."""
            nonlocal timer
            if self._given == given or loop.time() > until:
                self._grow()
            else:
                timer = loop.call_later(PATIENCE_SECONDS, grow_if_stuck, self._given, until)

        patience = PATIENCE_SECONDS if len(self.instances) >= max(self.warm, 1) else 0
        until = loop.time() + LONGEST_WAIT_SECONDS
        timer = loop.call_later(patience, grow_if_stuck, self._given, until)
        try:
            return await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._give(turn.result())
            raise
        finally:
            timer.cancel()

    def _give(self, instance: Instance) -> None:
        self._given += 1
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                return turn.set_result(instance)
        instance.idle_since = asyncio.get_running_loop().time()
        self._idle.append(instance)

    def _retire(self, instance: Instance) -> None:
        instance.kill()
        self.instances.discard(instance)
        if self._waiting:
            self._grow()

    def _grow(self) -> None:
        if len(self.instances) + len(self._starting) < self.most:
            task = asyncio.create_task(self._add())
            self._starting.add(task)
            task.add_done_callback(self._starting.discard)

    async def _add(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            process = FORKS.Process(target=runner.serve, args=(theirs, self.setup), daemon=True)
            await asyncio.to_thread(process.start)
        instance = Instance(process, *await asyncio.open_unix_connection(sock=ours, limit=2**23))
        self.instances.add(instance)
        self._give(instance)
