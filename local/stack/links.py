"""What a function uses in place of SQS and Lambda's Invoke: the supervisor's two sockets."""

import socket
from functools import cache
from pathlib import Path
from typing import Any, cast

from satchel.base.doorbell import doorbell
from satchel.base.errors import Unavailable
from satchel.base.invoke import Invoker, invoker
from satchel.base.services import Services
from satchel_local.stack import frames

DOORBELL, INVOKE = "doorbell", "invoke"


def tell(sockets: Path, message: dict[str, Any]) -> None:
    """Sends a ring as `{"queue", "delay"}`, or faults to inject as `{"faults": {...}}`."""
    _bell(sockets).send(frames.pack(message))


@cache
def _bell(sockets: Path) -> socket.socket:
    link = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    link.settimeout(1)
    link.connect(f"{sockets}/{DOORBELL}")
    return link


def link_to_stack(services: Services, sockets: Path) -> None:
    def invoke(function: str, payload: Any, seconds: float) -> Any:
        try:
            with socket.socket(socket.AF_UNIX) as link:
                link.settimeout(max(seconds, 0.001))
                link.connect(f"{sockets}/{INVOKE}")
                link.sendall(frames.pack((function, payload)))
                with link.makefile("rb") as stream:
                    return frames.read(stream)
        except (OSError, EOFError) as error:
            raise Unavailable(f"The {function} function did not answer.") from error

    services.provide(doorbell, lambda queue, delay: tell(sockets, {"queue": queue, "delay": delay}))
    services.provide(invoker, cast(Invoker, invoke))
