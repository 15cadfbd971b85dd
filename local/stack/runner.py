"""One process of a pool. Like a Lambda instance, it serves one event at a time."""

import base64
import io
import os
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlencode

from satchel.base.services import Services
from satchel_functions.runtime import wsgi
from satchel_functions.runtime.invocation import afterwards, process_services
from satchel_functions.runtime.route import Route
from satchel_functions.runtime.tables import routes, workers
from satchel_functions.runtime.worker import WorkerFailed
from satchel_local.stack import frames
from satchel_local.stack.events import Event, Invocation
from satchel_local.stack.links import link_to_stack

Frame = tuple[str, Any]
"""`result` or `error` ends an invocation. A stream sends `head` and each `chunk` before that."""


@dataclass(frozen=True)
class Setup:
    env: Mapping[str, str]
    sockets: Path
    log: Path
    niceness: int = 0


def serve(link: socket.socket, setup: Setup) -> None:
    os.setsid()  # out of reach of Ctrl-C, and killed together with any process that it starts
    if setup.niceness:
        _lower_priority(setup.niceness)
    os.environ.update(setup.env)
    log = os.open(setup.log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    os.dup2(log, 1)
    os.dup2(log, 2)
    link_to_stack(process_services(), setup.sockets)
    chores: list[Callable[[], None]] = []
    process_services().provide(afterwards, chores.append)
    link.setblocking(True)
    with suppress(EOFError, ConnectionError), open(link.fileno(), "rb", closefd=False) as stream:
        while True:
            for frame in invoke(process_services(), *frames.read(stream)):
                link.sendall(frames.pack(frame))
                while chores:
                    chores.pop(0)()


def _lower_priority(niceness: int) -> None:
    """Where Linux shares the cores out by session, a process's own priority counts for nothing."""
    os.nice(niceness)
    for _ in range(20):
        try:
            Path("/proc/self/autogroup").write_text(str(niceness))
        except BlockingIOError:  # it takes ten changes a second from users other than root
            time.sleep(0.05)
            continue
        except OSError:
            pass
        return


def invoke(services: Services, name: str, event: Any) -> Iterator[Frame]:
    """Calls a function as Lambda would."""
    function = routes().get(name) or workers()[name]
    if isinstance(function, Route) and function.streams:
        yield from _stream(services, function, event)
        return
    try:
        context = Invocation(time.monotonic() + function.timeout)
        yield "result", function.handle(services, event, context)
    except WorkerFailed as error:
        yield "error", str(error)


def _stream(services: Services, route: Route, event: Event) -> Iterator[Frame]:
    """Lambda Web Adapter's part: the event becomes a request to the WSGI wrapper."""
    text = event["body"] or ""
    body = base64.b64decode(text) if event["isBase64Encoded"] else text.encode()
    environ = {f"HTTP_{name.upper().replace('-', '_')}": v for name, v in event["headers"].items()}
    environ |= {
        "REQUEST_METHOD": event["httpMethod"],
        "PATH_INFO": unquote(event["path"], encoding="latin-1"),
        "QUERY_STRING": urlencode(event["multiValueQueryStringParameters"] or {}, doseq=True),
        "CONTENT_LENGTH": str(len(body)),
        "wsgi.input": io.BytesIO(body),
    }
    head: dict[str, Any] = {}

    def start_response(status: str, headers: list[tuple[str, str]], error: Any = None) -> Any:
        head.update(statusCode=int(status[:3]), headers=dict(headers))

    chunks = wsgi.application(route, services)(environ, start_response)
    yield "head", head
    for chunk in chunks:
        yield "chunk", chunk
    yield "result", None
