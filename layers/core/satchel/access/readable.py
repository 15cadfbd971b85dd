"""What a scope may read, as SQL predicates that apply before ranking and counting.

Most take the alias of a row with the named columns, to serve a table and its passages alike.
They use the parameters that `Context.sql` adds, and leave the workspace test to the caller.
"""

from typing import NamedTuple

from satchel.access.scope import Scope
from satchel.base.names import WORKSPACE, peer_id, session_id

OWN_PEER = peer_id("scope_peer")
OWN_SESSION = session_id("scope_session")
CURRENT_SESSIONS = f"ARRAY(SELECT session_id FROM members WHERE peer_id = {OWN_PEER} AND active)"
LINKS = """(
    SELECT attachment_id, message_session_id AS session_id, message_peer_id AS peer_id,
           message_position AS position
    FROM message_attachments) carried"""


def deleted(table: str) -> str:
    """The ids of the peers or sessions that wait to be erased."""
    return f"ARRAY(SELECT id FROM {table} WHERE workspace_id = {WORKSPACE} AND name IS NULL)"


def not_deleted(column: str, table: str) -> str:
    """Hides what belongs to a deleted peer or session, until erasure removes it. Null passes."""
    return f"({column} = ANY({deleted(table)})) IS NOT TRUE"


def messages(scope: Scope, row: str) -> str:
    """Columns: `session_id`, `peer_id`."""
    live = f"{not_deleted(f'{row}.session_id', 'sessions')} AND {_live_peer(row, 'peer_id')}"
    if scope.session:
        return f"({live} AND {row}.session_id = {OWN_SESSION})"
    if scope.peer:
        own = f"{row}.peer_id = {OWN_PEER} OR {row}.session_id = ANY({CURRENT_SESSIONS})"
        return f"({live} AND ({own}))"
    return f"({live})"


def files(scope: Scope, row: str) -> str:
    """Columns: `peer_id`."""
    if scope.session:
        return "false"
    return f"{row}.peer_id = {OWN_PEER}" if scope.peer else _live_peer(row, "peer_id")


def conclusions(scope: Scope, row: str) -> str:
    """Columns: `observer_id`, `observed_id`, `session_id`."""
    if scope.session:
        return "false"
    observer = f"{row}.observer_id = {OWN_PEER}" if scope.peer else _live_peer(row, "observer_id")
    session = not_deleted(f"{row}.session_id", "sessions")
    return f"({observer} AND {_live_peer(row, 'observed_id')} AND {session})"


class Attached(NamedTuple):
    """The attachments that certain messages carry, and those of a certain uploader."""

    carrier: str
    """On `carried`, which has the `session_id`, `peer_id` and `position` of a message."""
    upload: str = ""
    """On the attachment `a`."""

    @property
    def test(self) -> str:
        """Whether `a` is one of them."""
        return f"""({self.upload or "false"} OR EXISTS (
            SELECT FROM {LINKS} WHERE carried.attachment_id = a.id AND {self.carrier} OFFSET 0))"""

    @property
    def rows(self) -> str:
        """A row source, `a`, that reads no others. With `+ 0`, no index is read for its order."""
        return f"""(
            SELECT attachment_id + 0 FROM {LINKS} WHERE {self.carrier}
            UNION SELECT id + 0 FROM attachments a WHERE {self.upload or "false"}) found (found_id),
            LATERAL (SELECT * FROM attachments WHERE id = found_id OFFSET 0) a"""


def attachments(scope: Scope) -> str:
    """The attachment `a`: for the scope that uploaded it, and readers of a message with it."""
    return f"(NOT a.deleted AND {attached(scope).test})" if scope.narrow else "NOT a.deleted"


def attached(scope: Scope) -> Attached:
    return Attached(messages(scope, "carried"), uploads(scope))


def uploads(scope: Scope) -> str:
    """The scope uploaded the attachment `a`. A wide scope has them all."""
    if scope.session:
        return f"a.uploader_session_id = {OWN_SESSION}"
    return f"a.uploader_peer_id = {OWN_PEER}" if scope.peer else "true"


def _live_peer(row: str, column: str) -> str:
    return not_deleted(f"{row}.{column}", "peers")
