"""The sessions of a scope."""

from collections.abc import Sequence

from satchel.base.db import Sql
from satchel.base.names import PEER, SESSION, id_of
from satchel.conclusions import erase
from satchel.context import Context
from satchel.listing.pages import ListBody, ListQuery, Page
from satchel.scopes import backfill, catalog
from satchel.scopes.models import Backfill, ScopeStatus
from satchel.store import members
from satchel.store.models import Member, Session
from satchel.store.records import SCOPE_PREFIX, SESSIONS

SILENT_OBSERVER = Member(observe_me=False, observe_others=True)

REQUIRE_SESSIONS = f"""
    SELECT refuse(404, 'session_not_found', 'There is no session ' || wanted || '.')
    FROM unnest(%(sessions)s::text[]) wanted
    WHERE {id_of("sessions", "wanted")} IS NULL
"""
JOINED_AT = f"(SELECT joined_at FROM members WHERE session_id = r.id AND peer_id = {PEER})"

DRAWN_THERE = f"SELECT id FROM conclusions WHERE session_id = {SESSION} AND observer_id = {PEER}"
DROP_BACKFILL = f"DELETE FROM backfills WHERE session_id = {SESSION} AND scope_id = {PEER}"

STATUS = f"""
    SELECT s.name, b.state, b.updated_at, b.docs_copied FROM members m
    JOIN backfills b ON (b.session_id, b.scope_id) = (m.session_id, m.peer_id)
    JOIN sessions s ON s.id = m.session_id
    WHERE m.peer_id = {PEER} AND s.name IS NOT NULL ORDER BY m.joined_at, s.id
"""


def enter(ctx: Context, scopes: Sequence[str], sessions: Sequence[str]) -> list[Sql]:
    """Statements that create the missing scopes and add to them sessions that exist."""
    if not scopes:
        return []
    ctx.scope.require_wide()
    peers = [SCOPE_PREFIX + scope for scope in scopes]
    joins = members.enter(ctx, sessions, dict.fromkeys(peers, SILENT_OBSERVER))
    return [*joins, *backfill.start(ctx, peers, sessions)]


def add(ctx: Context, scope: str, sessions: Sequence[str]) -> None:
    known = ctx.sql(REQUIRE_SESSIONS, sessions=list(sessions))
    ctx.db.run(catalog.require(ctx, scope), known, *enter(ctx, [scope], sessions))


def remove(ctx: Context, scope: str, session: str) -> None:
    """The scope forgets what it drew from that session, and all that it built on that."""
    peer = SCOPE_PREFIX + scope
    erase.run(
        ctx,
        ctx.sql(DRAWN_THERE, peer=peer, session=session),
        catalog.require(ctx, scope),
        members.leave(ctx, session, [peer]),
        ctx.sql(DROP_BACKFILL, peer=peer, session=session),
    )


def page(ctx: Context, scope: str, query: ListQuery) -> Page[Session]:
    ctx.db.guards.append(catalog.require(ctx, scope))
    inside = Sql(members.HAS_PEER, {"peer": SCOPE_PREFIX + scope})
    return SESSIONS.page(ctx, query, ListBody(), [inside], since=JOINED_AT)


def status(ctx: Context, scope: str) -> ScopeStatus:
    rows = ctx.db.rows(catalog.require(ctx, scope), ctx.sql(STATUS, peer=SCOPE_PREFIX + scope))
    return ScopeStatus(backfill_status={row["name"]: Backfill(**row) for row in rows})
