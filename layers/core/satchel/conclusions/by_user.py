"""Conclusions that users state themselves."""

from collections.abc import Sequence

from satchel.base.errors import NotFound
from satchel.base.models import require_reply_fits
from satchel.base.names import named
from satchel.conclusions import write
from satchel.conclusions.models import Conclusion, NewConclusion
from satchel.context import Context

SERVER_FIELDS_BYTES = 250

INTERNAL_IDS = f"""
    SELECT 'peer' AS noun, * FROM ({named("peers", "peers")}) _
    UNION ALL SELECT 'session', * FROM ({named("sessions", "sessions")}) _
"""


def create(ctx: Context, stated: Sequence[NewConclusion]) -> list[Conclusion]:
    require_reply_fits(stated, spare=SERVER_FIELDS_BYTES * len(stated))
    peers = {peer for new in stated for peer in (new.observer_id, new.observed_id)}
    sessions = {new.session_id for new in stated if new.session_id}
    rows = ctx.db.rows(ctx.sql(INTERNAL_IDS, peers=list(peers), sessions=list(sessions)))
    ids: dict[tuple[str, str], int] = {(row["noun"], row["name"]): row["id"] for row in rows}

    def internal(noun: str, name: str) -> int:
        if (noun, name) not in ids:
            raise NotFound(f"There is no {noun} {name}.", code=f"{noun}_not_found")
        return ids[noun, name]

    drafts = [
        write.Draft(
            new.content,
            internal("peer", new.observer_id),
            internal("peer", new.observed_id),
            internal("session", new.session_id) if new.session_id else None,
        )
        for new in stated
    ]
    once = ctx.once(*(draft.id for draft in drafts))
    batch = [*once, *write.insert(ctx, drafts, by_user=True)]
    added = ctx.db.run(*batch, more=[write.index(ctx, drafts)])[len(once) + write.ADDED]
    return [
        Conclusion(**vars(new), id=draft.id, created_at=added[0]["created_at"])
        for new, draft in zip(stated, drafts, strict=True)
    ]
