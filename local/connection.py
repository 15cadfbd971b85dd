"""How a client command finds its server, and the options that such commands share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from satchel_local.failure import Failure
from satchel_local.home import Home

if TYPE_CHECKING:
    from satchel_sdk import Peer, Satchel

Workspace = Annotated[
    str | None,
    typer.Option(
        "--workspace", "-w", envvar="SATCHEL_WORKSPACE", show_default="the token's, or default"
    ),
]
PeerName = Annotated[
    str | None, typer.Option("--peer", "-p", envvar="SATCHEL_PEER", show_default="the token's")
]
SessionName = Annotated[str | None, typer.Option("--session", "-s")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's reply.")]

NO_SERVER = "no server found. Start one with `satchel dev`, or set SATCHEL_URL and SATCHEL_API_KEY."


@contextmanager
def connect(workspace: str | None = None, data_dir: Path | None = None) -> Iterator["Satchel"]:
    """A client. Within the block, the server's refusals and bad input become a `Failure`."""
    url, key = locate(data_dir)
    import satchel_sdk as sdk

    try:
        with sdk.Satchel(key, base_url=url, workspace_id=workspace) as client:
            yield client
    except sdk.ConnectionError as error:
        if isinstance(error.__cause__, ValueError):  # Honcho's client could not build the request
            raise Failure(explain(error.__cause__)) from None
        raise Failure(f"cannot reach {url}. {error}") from None
    except BrokenPipeError:
        raise  # as in `satchel ... | head`, which the command's frame ends quietly
    except (sdk.HonchoError, OSError, ValueError) as error:
        raise Failure(explain(error)) from None


def locate(data_dir: Path | None = None) -> tuple[str, str]:
    """The server's address and a token. The local stack's token goes only to the local stack."""
    url, key = os.getenv("SATCHEL_URL", "").rstrip("/"), os.getenv("SATCHEL_API_KEY")
    if url and not url.startswith(("http://", "https://")):
        raise Failure("SATCHEL_URL must start with https:// or http://.")
    if url and key:
        return url, key
    running = _running(Home(data_dir))
    if url and url != running.get("url"):
        raise Failure("SATCHEL_URL is set, and SATCHEL_API_KEY is not.")
    if not running:
        raise Failure(NO_SERVER)
    return running["url"], key or running["token"]


def peer_of(client: "Satchel", name: str | None, default: str | None = None) -> "Peer":
    """The named peer, or the token's. It makes no request, so a mistyped name creates nothing."""
    from satchel_sdk import Peer

    if not (name := name or client.token_scope.peer or default):
        raise Failure("name a peer with --peer or SATCHEL_PEER.")
    return Peer(name, client)


def explain(error: Exception) -> str:
    from pydantic import ValidationError

    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    problems = error.errors() if isinstance(error, ValidationError) else []
    if isinstance(error, UnicodeEncodeError) or "string_unicode" in (p["type"] for p in problems):
        return "an argument is not text in this terminal's encoding. Use a UTF-8 locale."
    return "; ".join(problem["msg"] for problem in problems) or str(error)


def _running(home: Home) -> dict[str, str]:
    """A stack that was killed leaves its note behind, and another program may have its port."""
    import psutil

    note = home.read("running")
    return note if note and psutil.pid_exists(note["pid"]) else {}
