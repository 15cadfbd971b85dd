"""`satchel dev`: starts everything, keeps it running, and stops it."""

import asyncio
import os
import shlex
import shutil
import signal
import socket
import sys
import tempfile
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Annotated

import uvicorn
import uvloop
from filelock import FileLock, Timeout
from pydantic import Field

from satchel.access import keys
from satchel.access.scope import ADMIN
from satchel.base.services import Services
from satchel.base.settings import BadSetting, Section
from satchel.storage.settings import StorageSettings
from satchel_functions.runtime.http import ApiSettings
from satchel_local.failure import Failure
from satchel_local.home import Home
from satchel_local.stack import console, folder_store, links, servers
from satchel_local.stack.children import listen
from satchel_local.stack.dispatcher import Dispatcher
from satchel_local.stack.gateway import Asgi, Gateway
from satchel_local.stack.pool import Pool, start_fork_server
from satchel_local.stack.runner import Setup

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
MAX_LOG_BYTES = 50 * 2**20


class DevSettings(Section):
    section = "dev"
    schedule_seconds: Annotated[float, Field(ge=0)] = 60
    """How often the reconciler runs. With 0 it runs only at the start."""


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]  # ours
        return nullcontext()


def serve(home: Home, port: int, command: str | None) -> int:
    """Returns the exit status of `command`, or 0 once a signal has stopped the stack."""
    for stop in STOP_SIGNALS:
        signal.signal(stop, lambda number, frame: sys.exit(128 + number))
    home.create()
    with ExitStack() as cleanup:
        try:
            cleanup.enter_context(FileLock(home.path / "lock", timeout=0, mode=0o600))
        except Timeout:
            raise Failure(f"the data folder {home.path} is in use by another stack.") from None
        try:
            listener = cleanup.enter_context(listen(port))
        except OSError as error:
            why = os.strerror(error.errno or 0).lower()
            raise Failure(f"cannot use port {port} ({why}). Choose one with --port.") from None
        if left := home.read("running").get("sockets"):
            shutil.rmtree(left, ignore_errors=True)
        home.forget("running")
        start_fork_server()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            started = servers.start(home, url, cleanup)
        except BadSetting as error:
            raise Failure(str(error)) from None
        # A socket's path must be short, which the data folder's may not be.
        sockets = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="satchel-")))
        cleanup.callback(home.forget, "running")
        return uvloop.run(Stack(home, url, started, sockets).run(listener, command))


class Stack:
    def __init__(self, home: Home, url: str, started: servers.Servers, sockets: Path) -> None:
        self.home, self.url, self.servers, self.sockets = home, url, started, sockets
        self.services = Services(started.env)
        setup = Setup(started.env, sockets, home.log("functions"))
        self.api = Pool(setup, warm=3, most=24)
        prefix = self.services.settings(StorageSettings).path_prefix
        self.dispatcher = Dispatcher(setup, self.api, prefix, home.secrets().storage_events)
        self.pools = [self.api, *self.dispatcher.pools]

    async def run(self, listener: socket.socket, command: str | None) -> int:
        loop, server = asyncio.get_running_loop(), self._http_server()
        for stop in STOP_SIGNALS:
            loop.add_signal_handler(stop, server.handle_exit, stop, None)
        bell = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        bell.bind(str(self.sockets / links.DOORBELL))
        rings, _ = await loop.create_datagram_endpoint(lambda: self.dispatcher, sock=bell)
        invokes = await asyncio.start_unix_server(
            self.dispatcher.serve_invoke, self.sockets / links.INVOKE
        )
        try:
            for pool in self.pools:
                await pool.start()
            token = keys.mint(keys.signing_secret(self.services), ADMIN)
            note = {"url": self.url, "token": token, "pid": os.getpid()}
            self.home.write("running", note | {"sockets": str(self.sockets)})
            watching = asyncio.create_task(self._watch())
            watching.add_done_callback(lambda _: server.handle_exit(signal.SIGTERM, None))
            serving = asyncio.create_task(server.serve([listener]))
            status = 0
            if command:
                try:
                    status = await self._run_command(command, token)
                finally:
                    server.should_exit = True
            else:
                self._announce(token)
            await serving
            if not watching.cancel():
                watching.result()  # it ends only by a fault, and the stack must not run unwatched
            return status
        finally:
            rings.close()
            invokes.close()
            self.dispatcher.stop()
            for pool in self.pools:
                pool.stop()

    def _http_server(self) -> _Server:
        mounts: dict[str, Asgi] = {
            servers.STORAGE_EVENTS_PATH: self.dispatcher.storage_events,
            console.PATH: console.Console(self.services),
        }
        if (storage := self.services.settings(StorageSettings)).backend == "local":
            mounts[folder_store.PATH] = folder_store.FolderStore(
                storage, self.dispatcher.object_created
            )
        gateway = Gateway(self.api, self.services.settings(ApiSettings), mounts)
        config = uvicorn.Config(
            gateway,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=120,
            timeout_graceful_shutdown=3,
        )
        return _Server(config)

    def _announce(self, token: str) -> None:
        print(
            f"Satchel is running. Its data is in {self.home.path}, and Ctrl-C stops it.\n\n"
            f"  export SATCHEL_URL={self.url}\n"
            f"  export SATCHEL_API_KEY={token}\n\n"
            f"  Console:       {console.sign_in_link(self.url, token)}\n"
            f"  API reference: {self.url}/docs",
            flush=True,
        )

    async def _run_command(self, command: str, token: str) -> int:
        env = os.environ | {"SATCHEL_URL": self.url, "SATCHEL_API_KEY": token}
        try:
            process = await asyncio.create_subprocess_exec(*shlex.split(command), env=env)
        except OSError as error:
            raise Failure(f"cannot run {command!r}: {error.strerror}") from None
        return await process.wait()

    async def _watch(self) -> None:
        """Restarts a server that died, keeps the schedule, and trims pools and the log."""
        loop, period = (
            asyncio.get_running_loop(),
            self.services.settings(DevSettings).schedule_seconds,
        )
        due, log = loop.time(), self.home.log("functions")
        while True:
            if loop.time() >= due:
                self.dispatcher.tick()
                due = loop.time() + (period or float("inf"))
            for child in self.servers.children:
                child.revive()
            for pool in self.pools:
                pool.shrink()
            if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
                await asyncio.to_thread(shutil.copy, log, self.home.log("functions.old"))
                os.truncate(log, 0)
            await asyncio.sleep(0.5)
