"""The one place that decides what a token may call."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from satchel.base.db import Sql
from satchel.base.errors import Unauthorized
from satchel.base.names import PEER, id_of

OUT_OF_SCOPE = "This token does not reach that resource."


@dataclass(frozen=True, slots=True)
class Scope:
    """What a token reaches. It has at most one of `peer` and `session`, within its workspace."""

    admin: bool = False
    workspace: str | None = None
    peer: str | None = None
    session: str | None = None

    @property
    def narrow(self) -> bool:
        return self.peer is not None or self.session is not None

    def require_wide(self) -> None:
        """Refuses a peer or session token."""
        _require(not self.narrow)

    def require_workspace(self, workspace: str) -> None:
        """Any token of that workspace, however narrow."""
        _require(self.admin or self.workspace == workspace)

    def require_peer(self, peer: str | None) -> None:
        _require(not self.narrow or (peer is not None and self.peer == peer))

    def require_session(self, session: str | None) -> None:
        _require(not self.narrow or (session is not None and self.session == session))


ADMIN = Scope(admin=True)


class Key(Enum):
    """The narrowest token that a route takes. Wider ones always pass."""

    NONE = "no token"
    ANY = "any token of the workspace; what it sees depends on its scope"
    MEMBER = "the session's token, or that of a current member"
    SESSION = "the session's token"
    PEER = "the peer's token"
    WORKSPACE = "the workspace's token"
    ADMIN = "an admin token"


REQUIRE_MEMBER = f"""
    SELECT refuse(401, 'unauthorized', %(detail)s)
    FROM unnest(%(sessions)s::text[]) wanted
    WHERE NOT EXISTS (
        SELECT FROM members
        WHERE peer_id = {PEER} AND active AND session_id = {id_of("sessions", "wanted")} OFFSET 0)
"""


def session_guards(scope: Scope, sessions: list[str]) -> list[Sql]:
    """Refuses a narrow token that names a session which is not its own, or one that it is in."""
    if scope.peer is None:
        for session in sessions:
            scope.require_session(session)
        return []
    params = {"workspace": scope.workspace, "peer": scope.peer, "sessions": sessions}
    return [Sql(REQUIRE_MEMBER, params | {"detail": OUT_OF_SCOPE})]


def authorize(scope: Scope, key: Key, path: Mapping[str, str]) -> list[Sql]:
    """Refuses at once what the token alone decides, and returns guards for what the data decides.

    A route that names its workspace, peer or session in its body is `ANY`, and its feature calls
    the scope's own checks.
    """
    if "workspace_id" in path:
        scope.require_workspace(path["workspace_id"])
    match key:
        case Key.ADMIN:
            _require(scope.admin)
        case Key.WORKSPACE:
            scope.require_wide()
        case Key.PEER:
            scope.require_peer(path["peer_id"])
        case Key.SESSION:
            scope.require_session(path["session_id"])
        case Key.MEMBER:
            return session_guards(scope, [path["session_id"]])
    return []


def _require(allowed: bool) -> None:
    if not allowed:
        raise Unauthorized(OUT_OF_SCOPE)
