"""The request's part of a deletion: one batch, after which no read finds the thing or its traces.

The batch opens a receipt first. The statements after it find their target there.
"""

from dataclasses import dataclass

from satchel import exported, jobs
from satchel.access import readable
from satchel.access.scope import OUT_OF_SCOPE, Scope
from satchel.attachments import erase as attachments
from satchel.base.db import Sql
from satchel.base.ids import new_id
from satchel.base.names import WORKSPACE, peer_id, session_id
from satchel.base.needs import Rings
from satchel.conclusions import erase as conclusions
from satchel.context import Context
from satchel.erasure.receipts import Accepted, Kind, counting, deleting, scope_hash
from satchel.files import managed, redaction, versions
from satchel.messages.read import BLOCK
from satchel.reasoning import rebuild

QUEUE = "erase"
NEEDS = (Rings(QUEUE), exported.RINGS, rebuild.RINGS, *versions.NEEDS)

TARGET = "(SELECT target_id FROM erasures WHERE public_id = %(erasure)s)"

OPEN = """
    WITH target AS ({target}), opened AS (
        INSERT INTO erasures (public_id, scope_hash, workspace_id, kind, target_id)
        SELECT %(erasure)s, %(scope_hash)s, {workspace}, '{kind}', id FROM target)
    SELECT refuse(404, '{kind}_not_found', 'There is no such {kind}.')
    WHERE NOT EXISTS (SELECT FROM target)
"""
# Clearing a name waits for the writes that hold the row, so the statements after it see them all.
UNNAME = "UPDATE {table} SET name = NULL WHERE id = {id} AND name IS NOT NULL RETURNING id"
# The lock on the author keeps its own deletion from counting this message a second time.
MESSAGE = f"""
    SELECT m.id FROM messages m JOIN peers p ON p.id = m.peer_id AND p.name IS NOT NULL
    WHERE m.public_id = %(name)s AND m.session_id = {session_id("session")}
    FOR UPDATE OF m FOR KEY SHARE OF p
"""

REQUIRE_NO_SESSION = f"""
    SELECT refuse(409, 'workspace_has_sessions', 'Delete the workspace''s sessions first.')
    FROM sessions WHERE workspace_id = {TARGET} AND name IS NOT NULL LIMIT 1
"""
# An event that is still to be sent names what it is about.
DROP_EVENTS = f"""
    DELETE FROM jobs WHERE workspace_id = {WORKSPACE} AND kind = 'deliver'
      AND payload -> 'data' @> ANY(ARRAY(
          SELECT jsonb_build_object(key, %(name)s::text) FROM unnest(%(keys)s::text[]) key))
"""
LEAVE_SESSIONS = f"DELETE FROM members WHERE peer_id = {TARGET}"
EMPTY_SESSION = f"DELETE FROM members WHERE session_id = {TARGET}"
DELETE_MESSAGE = deleting("messages", f"DELETE FROM messages WHERE id = {TARGET}")

PUNCH_HOLES = f"""
    WITH lost AS (
        SELECT session_id, position / {BLOCK} AS block, count(*) AS holes
        FROM messages m WHERE {{messages}} GROUP BY 1, 2),
    punched AS (
        INSERT INTO message_holes SELECT * FROM lost
        ON CONFLICT (session_id, block) DO UPDATE SET holes = message_holes.holes + excluded.holes)
    UPDATE sessions s SET live_messages = live_messages - total.holes
    FROM (SELECT session_id, sum(holes) AS holes FROM lost GROUP BY 1) total
    WHERE s.id = total.session_id
"""

CARRIED = """
    SELECT link.attachment_id FROM messages m
    JOIN message_attachments link ON link.message_id = m.id WHERE {messages}
"""
# Two deletions that each take one of an attachment's last messages must not both see the other's.
LOCK_CARRIED = f"SELECT FROM attachments WHERE id = ANY(ARRAY({CARRIED})) ORDER BY id FOR UPDATE"
ORPHANED = f"""
    SELECT a.id FROM attachments a WHERE a.id = ANY(ARRAY({CARRIED})) AND NOT EXISTS (
        SELECT FROM message_attachments link JOIN messages m ON m.id = link.message_id
        WHERE link.attachment_id = a.id AND NOT ({{messages}})
          AND {readable.messages(Scope(), "m")})
    UNION SELECT a.id FROM attachments a WHERE {{attachments}}
"""
MARKED = f"ARRAY(SELECT id FROM attachments WHERE workspace_id = {WORKSPACE} AND deleted)"

TOUCHED = f"""
    SELECT session_id, min(position) AS first FROM (
        SELECT session_id, position FROM messages m WHERE {{messages}}
        UNION ALL
        SELECT session_id, position FROM message_attachments link
        JOIN messages m ON m.id = link.message_id WHERE link.attachment_id = ANY({MARKED})) touched
    GROUP BY session_id
"""
DELETE_SUMMARIES = deleting(
    "summaries",
    f"""DELETE FROM summaries s USING ({TOUCHED}) touched
        WHERE s.session_id = touched.session_id AND s.through_position >= touched.first""",
)
DRAWN_FROM = f"""
    SELECT source.conclusion_id FROM messages m
    JOIN conclusion_sources source ON source.message_id = m.id WHERE {{messages}}
    UNION SELECT conclusion_id FROM conclusion_sources WHERE attachment_id = ANY({MARKED})
    UNION SELECT c.id FROM conclusions c WHERE {{conclusions}}
"""


@dataclass(frozen=True)
class Reach:
    """What belongs to the target, as conditions on `m`, `a` and `c`."""

    messages: str = "false"
    attachments: str = "false"
    conclusions: str = "false"

    def fill(self, template: str) -> str:
        return template.format(**vars(self))


def workspace(ctx: Context) -> Accepted:
    batch = _Batch(ctx, "workspace", UNNAME.format(table="workspaces", id=WORKSPACE))
    batch.add(REQUIRE_NO_SESSION)
    job = jobs.enqueue(ctx, QUEUE, {"erasure": batch.id}, outlives_workspace=True)
    ctx.db.run(*exported.discard(ctx), *batch.statements, job)  # while it has its name
    return Accepted(erasure_id=batch.id)


def peer(ctx: Context, name: str) -> Accepted:
    batch = _Batch(ctx, "peer", UNNAME.format(table="peers", id=peer_id("name")), name=name)
    reach = Reach(
        f"m.peer_id = {TARGET}",
        f"a.uploader_peer_id = {TARGET}",
        f"c.observer_id = {TARGET} OR c.observed_id = {TARGET}",
    )
    batch.add(LEAVE_SESSIONS, reach.fill(PUNCH_HOLES))
    batch.statements.append(managed.remove_about_deleted_peers(ctx))
    batch.add(DROP_EVENTS, keys=["peer_id", "observer", "observed"])
    return batch.withdraw(reach)


def session(ctx: Context, name: str) -> Accepted:
    target = UNNAME.format(table="sessions", id=session_id("name"))
    batch = _Batch(ctx, "session", target, name=name)
    batch.add(EMPTY_SESSION)
    batch.add(DROP_EVENTS, keys=["session_id"])
    # What it uploaded and attached goes with its last message, which may be in a clone.
    unattached = f"a.uploader_session_id = {TARGET} AND NOT a.was_attached"
    return batch.withdraw(Reach(f"m.session_id = {TARGET}", unattached, f"c.session_id = {TARGET}"))


def message(ctx: Context, session: str, message_id: str) -> Accepted:
    batch = _Batch(ctx, "message", MESSAGE, session=session, name=message_id)
    reach = Reach(f"m.id = {TARGET}")
    batch.add(reach.fill(PUNCH_HOLES))
    return batch.withdraw(reach, DELETE_MESSAGE)


def attachment(ctx: Context, attachment_id: str) -> Accepted:
    """A narrow token may delete only what it uploaded, and not all that it can read."""
    target = f"""
        SELECT a.id FROM attachments a
        WHERE a.public_id = %(name)s AND a.workspace_id = {WORKSPACE}
          AND {readable.attachments(ctx.scope)} FOR UPDATE"""
    batch = _Batch(ctx, "attachment", target, name=attachment_id)
    batch.add(
        f"""SELECT refuse(401, 'unauthorized', %(detail)s) FROM attachments a
            WHERE a.id = {TARGET} AND ({readable.uploads(ctx.scope)}) IS NOT TRUE""",
        detail=OUT_OF_SCOPE,
    )
    return batch.withdraw(Reach(attachments=f"a.id = {TARGET}"))


class _Batch:
    def __init__(self, ctx: Context, kind: Kind, target: str, **params: str) -> None:
        self.ctx, self.id, self.params = ctx, new_id(), params
        self.statements = ctx.once(self.id)
        opening = OPEN.format(target=target, kind=kind, workspace=WORKSPACE)
        self.add(opening, scope_hash=scope_hash(ctx.scope))
        self.statements.append(conclusions.lock(ctx))  # before any session's row, as workers do

    def sql(self, text: str, **params: object) -> Sql:
        return self.ctx.sql(text, erasure=self.id, **self.params, **params)

    def add(self, *texts: str, **params: object) -> None:
        self.statements += [self.sql(text, **params) for text in texts]

    def withdraw(self, reach: Reach, *last: str) -> Accepted:
        """Takes away what was derived, queues what can be rebuilt without it, and commits."""
        ctx, drawn = self.ctx, self.sql(reach.fill(DRAWN_FROM))
        lost = f"SELECT count(*) FROM ({conclusions.resting_on(drawn).text}) lost"
        sessions = self.sql(f"SELECT session_id FROM ({reach.fill(TOUCHED)}) touched")
        ctx.db.run(
            *self.statements,
            self.sql(reach.fill(LOCK_CARRIED)),
            *attachments.mark(self.sql(reach.fill(ORPHANED))),
            self.sql(reach.fill(DELETE_SUMMARIES)),
            rebuild.summaries(ctx, sessions),
            self.sql(counting("conclusions", lost)),
            rebuild.conclusions(ctx, drawn),
            *conclusions.erase(ctx, drawn),
            *map(self.sql, last),
            *exported.discard(ctx),
            jobs.enqueue(ctx, QUEUE, {"erasure": self.id}, ordering=QUEUE),
        )
        redaction.redact(ctx)
        return Accepted(erasure_id=self.id)
