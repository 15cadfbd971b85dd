"""Who is in a session, since when, and with which settings."""

from collections.abc import Sequence

from satchel.base.db import Sql
from satchel.base.errors import NotFound
from satchel.base.names import PEER, SESSION, WORKSPACE, ids
from satchel.context import Context
from satchel.listing.pages import ListBody, ListQuery, Page, PageQuery
from satchel.store import ensure
from satchel.store.models import Member, Members, Peer, Session
from satchel.store.records import PEERS, SESSIONS, is_scope

MAX_OBSERVERS = 10

# The lock fixes the position at which they join or leave, and lines up changes to the membership.
LOCKED = f"""
    SELECT id, int4multirange(int4range(positions, NULL)) AS from_now FROM sessions
    WHERE id = ANY({ids("sessions", "sessions")}) AND name IS NOT NULL
    ORDER BY id FOR NO KEY UPDATE
"""

GIVEN = f"""jsonb_each(%(members)s) given, LATERAL (
    SELECT id FROM peers WHERE workspace_id = {WORKSPACE} AND name = given.key OFFSET 0) p"""

# A current member keeps its settings, and a returning one takes the new.
JOIN = f"""
    WITH s AS ({LOCKED})
    INSERT INTO members (session_id, peer_id, observe_me, observe_others, spans)
    SELECT s.id, p.id, (given.value ->> 'observe_me')::boolean,
           (given.value ->> 'observe_others')::boolean, s.from_now
    FROM s, {GIVEN}
    ON CONFLICT (session_id, peer_id) DO UPDATE
    SET observe_me = excluded.observe_me, observe_others = excluded.observe_others,
        spans = members.spans + excluded.spans, joined_at = now()
    WHERE NOT members.active
"""

_LEAVE = f"""
    WITH s AS ({LOCKED})
    UPDATE members m SET spans = m.spans - s.from_now FROM s, peers p
    WHERE m.session_id = s.id AND m.active AND p.id = m.peer_id AND {{who}}
"""
LEAVE = _LEAVE.format(who="p.name = ANY(%(peers)s::text[])")
ALL_OTHERS_LEAVE = _LEAVE.format(who=f"p.name <> ALL(%(peers)s::text[]) AND NOT {is_scope('p')}")

# A setting that is given as null is cleared, and one that is left out is kept.
SET = f"""
    UPDATE members m SET (observe_me, observe_others) = (
        SELECT observe_me, observe_others FROM jsonb_populate_record(m, given.value))
    FROM {GIVEN} WHERE m.session_id = {SESSION} AND m.peer_id = p.id
"""

LIMIT_OBSERVERS = f"""
    SELECT refuse(400, 'too_many_observers',
                  'At most {MAX_OBSERVERS} members of a session may have observe_others.')
    WHERE {MAX_OBSERVERS} < (
        SELECT count(*) FROM members m JOIN peers p ON p.id = m.peer_id
        WHERE m.session_id = {SESSION} AND m.active AND m.observe_others AND NOT {is_scope("p")})
"""

SETTINGS = f"""
    SELECT observe_me, observe_others FROM members WHERE session_id = {SESSION} AND peer_id = {PEER}
"""
IN_SESSION = f"""
    r.id = ANY(ARRAY(SELECT peer_id FROM members WHERE session_id = {SESSION} AND active))
    AND NOT {is_scope("r")}
"""
HAS_PEER = f"r.id = ANY(ARRAY(SELECT session_id FROM members WHERE peer_id = {PEER} AND active))"


def enter(ctx: Context, sessions: Sequence[str], peers: Members) -> list[Sql]:
    """Statements that create the missing peers and add them to sessions that exist."""
    join = ctx.sql(JOIN, sessions=list(sessions), members=_settings(peers))
    return [ensure.peers(ctx, peers), join]


def join(ctx: Context, session: str, peers: Members) -> list[Sql]:
    """As `enter`, within the limit on observers."""
    limit = ctx.sql(LIMIT_OBSERVERS, session=session)
    return [*enter(ctx, [session], peers), limit] if peers else []


def leave(ctx: Context, session: str, peers: Sequence[str]) -> Sql:
    return ctx.sql(LEAVE, sessions=[session], peers=list(peers))


def remove(ctx: Context, session: str, peers: Sequence[str]) -> Session:
    return SESSIONS.after(ctx, session, leave(ctx, session, peers))


def replace(ctx: Context, session: str, peers: Members) -> Session:
    writes = [
        SESSIONS.require(ctx, session),
        *enter(ctx, [session], peers),
        ctx.sql(ALL_OTHERS_LEAVE, sessions=[session], peers=list(peers)),
        ctx.sql(SET, session=session, members=_settings(peers)),
        ctx.sql(LIMIT_OBSERVERS, session=session),
    ]
    return SESSIONS.after(ctx, session, *writes)


def configure(ctx: Context, session: str, peer: str, changes: Member) -> None:
    ctx.db.run(
        SESSIONS.require(ctx, session),
        PEERS.require(ctx, peer),
        *enter(ctx, [session], {peer: changes}),
        ctx.sql(SET, session=session, members={peer: changes.model_dump(exclude_none=True)}),
        ctx.sql(LIMIT_OBSERVERS, session=session),
    )


def settings(ctx: Context, session: str, peer: str) -> Member:
    if ctx.scope.peer:
        ctx.scope.require_peer(peer)
    row = ctx.db.first(ctx.sql(SETTINGS, session=session, peer=peer))
    if row is None:
        raise NotFound(f"{peer} has never been in {session}.", code="member_not_found")
    return Member(**row)


def of_session(ctx: Context, session: str, query: PageQuery) -> Page[Peer]:
    return PEERS.page(ctx, query, ListBody(), [Sql(IN_SESSION, {"session": session})])


def sessions_of(ctx: Context, peer: str, query: ListQuery, body: ListBody) -> Page[Session]:
    return SESSIONS.page(ctx, query, body, [Sql(HAS_PEER, {"peer": peer})])


def _settings(peers: Members) -> dict[str, dict[str, bool | None]]:
    return {name: (member or Member()).model_dump() for name, member in peers.items()}
