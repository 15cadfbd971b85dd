"""Creating and changing sessions."""

from collections.abc import Sequence

from satchel.access.scope import session_guards
from satchel.base.db import Sql
from satchel.context import Context
from satchel.store import ensure
from satchel.store.models import Changes, Session
from satchel.store.records import SESSIONS


def put(
    ctx: Context, name: str, changes: Changes, then: Sequence[Sql] = ()
) -> tuple[Session, bool]:
    """The session, changed and with `then` run on it, and whether it is new."""
    writes = [*SESSIONS.change(ctx, name, changes), *then]
    if ctx.scope.peer and not writes:
        # Clients get a session this way, and a peer's token may see the sessions that it is in.
        ctx.db.guards += session_guards(ctx.scope, [name])
        return SESSIONS.get(ctx, name), False
    ctx.scope.require_session(name)
    return SESSIONS.put(
        ctx, name, lambda: [ensure.workspace(ctx), ensure.session(ctx, name)], writes
    )
