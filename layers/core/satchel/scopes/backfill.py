"""Gives a scope copies of what peers had already said of themselves in a session that joins it."""

from collections.abc import Sequence

from satchel import jobs
from satchel.access import readable
from satchel.base.db import Sql
from satchel.base.names import WORKSPACE, ids
from satchel.base.needs import Rings
from satchel.conclusions import write
from satchel.conclusions.narrowing import stated_in
from satchel.context import Context

KIND = "backfill"
RINGS = Rings(KIND)
ROUND = 200

NAMED = f"""
    SELECT * FROM unnest({ids("sessions", "sessions")}) s, unnest({ids("peers", "peers")}) p
"""
OPEN = f"""
    INSERT INTO backfills (session_id, scope_id, state, docs_copied)
    SELECT session, scope, CASE WHEN blank THEN 'completed' ELSE 'pending' END,
           CASE WHEN blank THEN 0 END
    FROM ({NAMED}) named (session, scope), LATERAL (
        SELECT positions = 0 AND NOT EXISTS (SELECT FROM conclusions WHERE session_id = session)
        FROM sessions WHERE id = session) history (blank)
    ON CONFLICT (session_id, scope_id) DO UPDATE SET state = 'pending', updated_at = now()
    WHERE backfills.state = 'failed'
"""
JOBS = f"""
    SELECT {WORKSPACE}, session_id, scope_id, key, key
    FROM backfills, LATERAL (SELECT session_id || ' ' || scope_id) keyed (key)
    WHERE (session_id, scope_id) IN ({NAMED}) AND state = 'pending'
"""
JOB_COLUMNS = ("workspace_id", "session_id", "peer_id", "dedupe_key", "ordering_key")

THIS_SESSION = "ARRAY[%(session)s::bigint]"
UNCOPIED = f"""
    SELECT c.id, c.public_id, c.content, c.observed_id, c.created_at, c.times_derived, ARRAY(
        SELECT m.id FROM conclusion_sources s JOIN messages m ON m.id = s.message_id
        WHERE s.conclusion_id = c.id AND m.session_id = %(session)s) AS messages
    FROM conclusions c
    WHERE {stated_in("c", THIS_SESSION)} AND c.id > %(after)s AND c.observer_id = c.observed_id
      AND {{readable}} AND NOT EXISTS (
        SELECT FROM conclusions own
        WHERE (own.observer_id, own.observed_id, own.content_hash)
            = (%(scope)s, c.observed_id, c.content_hash)
          AND {stated_in("own", THIS_SESSION)})
      -- What another session superseded still holds for a scope that has not seen that session.
      AND NOT EXISTS (
        SELECT FROM conclusions newer JOIN members m ON m.session_id = newer.session_id
        WHERE newer.id = c.superseded_by AND m.peer_id = %(scope)s AND m.active)
    ORDER BY c.id LIMIT {ROUND}
"""
END = """
    UPDATE backfills SET state = %(state)s, updated_at = now(), docs_copied = (
        SELECT count(*) FROM conclusions WHERE session_id = %(session)s AND observer_id = %(scope)s)
    WHERE session_id = %(session)s AND scope_id = %(scope)s
"""


def start(ctx: Context, peers: Sequence[str], sessions: Sequence[str]) -> list[Sql]:
    """For each pair that is new, or whose backfill failed. `peers` are the scopes' stored names."""
    names = {"peers": list(peers), "sessions": list(sessions)}
    return [ctx.sql(OPEN, **names), jobs.enqueue_rows(KIND, JOB_COLUMNS, ctx.sql(JOBS, **names))]


def run(ctx: Context) -> None:
    jobs.drain(ctx, KIND, _copy, on_failure=lambda ctx, claim, _: [_end(ctx, claim, "failed")])


def _end(ctx: Context, claim: jobs.Claim, state: str) -> Sql:
    return ctx.sql(END, session=claim.job.session_id, scope=claim.job.peer_id, state=state)


def _copy(ctx: Context, claim: jobs.Claim) -> None:
    session, scope = claim.job.session_id, claim.job.peer_id
    assert scope is not None
    uncopied, after = UNCOPIED.format(readable=readable.conclusions(ctx.scope, "c")), 0
    while rows := ctx.db.rows(ctx.sql(uncopied, session=session, scope=scope, after=after)):
        copies = [
            write.Draft(
                row["content"],
                observer_id=scope,
                observed_id=row["observed_id"],
                session_id=session,
                sources=write.Sources(row["messages"], premises=[row["public_id"]]),
                created_at=row["created_at"],
                times_derived=row["times_derived"],
            )
            for row in rows
        ]
        claim.checkpoint(*write.add(ctx, copies))
        after = rows[-1]["id"]
        if ctx.seconds_left < 15:
            raise jobs.Later
    claim.commit(_end(ctx, claim, "completed"))
