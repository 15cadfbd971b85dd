"""What one pass of a dream starts from."""

from dataclasses import dataclass

from psycopg.types.numeric import Int8

from satchel import jobs
from satchel.access import readable
from satchel.agent.shelf import LAST_SAID, Source
from satchel.base.connect import Row
from satchel.conclusions import read as conclusions
from satchel.conclusions.models import Conclusion
from satchel.conclusions.narrowing import View
from satchel.context import Context
from satchel.files import cards
from satchel.messages.triggers import instructions, switched_on

NEW_PER_PASS = 150

PAIR = f"""
    SELECT observer.name AS observer, observed.name AS observed, s.name AS session,
           {instructions("dream")} AS instructions, {instructions("peer_card")} AS for_card,
           {switched_on("peer_card", "create")} AS writes_card,
           coalesce((SELECT read_through FROM pair_progress
                     WHERE (observer_id, observed_id) = (observer.id, observed.id)), 0)
               AS read_through
    FROM workspaces w
    JOIN peers observer ON observer.id = %(observer)s AND observer.name IS NOT NULL
    JOIN peers observed ON observed.id = %(observed)s AND observed.name IS NOT NULL
    LEFT JOIN sessions s ON s.id = %(session_id)s
    WHERE w.name = %(workspace)s AND (s.name IS NOT NULL OR %(session_id)s::bigint IS NULL)
"""

SOME = f"""
    SELECT c.id AS serial, {LAST_SAID} AS last_said, {conclusions.COLUMNS} FROM (
        SELECT * FROM conclusions c
        WHERE {{in_view}} AND {{which}} ORDER BY {{order}} LIMIT {{limit}}) c
    ORDER BY c.id
"""
NEW = ("c.level = 'explicit' AND c.id > %(through)s", "c.id", NEW_PER_PASS + 1)
OLD = "c.level = 'explicit' AND c.id <= %(through)s"
EARLIER = (
    ("c.level <> 'explicit'", "c.created_at DESC, c.id DESC", 60),
    (OLD, "c.times_derived DESC, c.id DESC", 40),
    (OLD, "c.created_at DESC, c.id DESC", 80),
)
EVERYTHING = 2**63 - 1


@dataclass(frozen=True)
class Material:
    observer: str
    observed: str
    view: View
    instructions: list[str | None]
    writes_card: bool
    card: cards.Card | None
    new: list[Source]
    earlier: list[Source]
    through: int | None
    """The pair's progress once this pass is done. None for a dream that reads only a part."""
    more: bool


def read(ctx: Context, job: jobs.Job) -> Material | None:
    """None if the pair, or the session that the dream is kept to, has been deleted."""
    ids = {"observer": job.observer_ids[0], "observed": job.peer_id, "session_id": job.session_id}
    pair = ctx.db.first(ctx.sql(PAIR, **ids))
    if pair is None:
        return None
    observer, observed, session = pair["observer"], pair["observed"], pair["session"]
    view = View(observer, [session] if session else None)
    in_view = view.conclusions("c", observed)
    whole = job.payload["type"] == "omni" and not session
    through = pair["read_through"] if whole else EVERYTHING
    where = f"{readable.conclusions(ctx.scope, 'c')} AND {in_view.text}"
    texts = (
        SOME.format(in_view=where, which=which, order=order, limit=n)
        for which, order, n in (NEW, *EARLIER)
    )
    card, new, *earlier = ctx.db.run(
        cards.select(ctx, observer, observed),
        *(ctx.sql(text, **in_view.params, through=Int8(through)) for text in texts),
    )
    now = new[:NEW_PER_PASS]
    return Material(
        observer,
        observed,
        view,
        [pair["instructions"], pair["for_card"] if pair["writes_card"] else None],
        pair["writes_card"],
        cards.from_rows(card),
        _oldest_first(now),
        _oldest_first([row for rows in earlier for row in rows]),
        through=(now[-1]["serial"] if now else through) if whole else None,
        more=len(new) > len(now),
    )


def _oldest_first(rows: list[Row]) -> list[Source]:
    distinct = {(row["last_said"], row["serial"]): row for row in rows}
    return [Source.of_conclusion(Conclusion(**distinct[key]), key[0]) for key in sorted(distinct)]
