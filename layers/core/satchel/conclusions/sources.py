"""What a conclusion rests on."""

from typing import Literal

from satchel.access import readable
from satchel.base.errors import NotFound
from satchel.base.models import Model
from satchel.conclusions import read
from satchel.context import Context
from satchel.listing.pages import Page, PageQuery, page_of
from satchel.search.models import Citation

MAX_TEXT = 4000


class Source(Model):
    kind: Literal["message", "attachment", "conclusion"]
    text: str
    """Its first 4,000 characters."""
    citation: Citation


def _sources(ctx: Context) -> str:
    return f"""
        FROM conclusion_sources s
        LEFT JOIN messages m ON m.id = s.message_id AND {readable.messages(ctx.scope, "m")}
        LEFT JOIN attachments a ON a.id = s.attachment_id AND {readable.attachments(ctx.scope)}
        LEFT JOIN conclusions p ON p.id = s.premise_id AND {readable.conclusions(ctx.scope, "p")}
        WHERE s.conclusion_id = ({_found(ctx)}) AND num_nonnulls(m.id, a.id, p.id) = 1"""


def _found(ctx: Context) -> str:
    return f"""
        SELECT c.id FROM (SELECT * FROM conclusions WHERE public_id = %(id)s OFFSET 0) c
        WHERE {read.visible(ctx)}"""


COLUMNS = f"""
    CASE WHEN m.id IS NOT NULL THEN 'message' WHEN a.id IS NOT NULL THEN 'attachment'
         ELSE 'conclusion' END AS kind,
    left(coalesce(m.content, a.description, p.content, ''), {MAX_TEXT}) AS text,
    json_build_object(
        'message_id', m.public_id, 'attachment_id', a.public_id, 'filename', a.filename,
        'conclusion_id', p.public_id,
        'session_id', (SELECT name FROM sessions WHERE id = coalesce(m.session_id, p.session_id)),
        'peer_id', (SELECT name FROM peers WHERE id = coalesce(m.peer_id, p.observed_id))
    ) AS citation"""
NEWEST_FIRST = "coalesce(m.created_at, a.created_at, p.created_at) DESC, m.id DESC, a.id, p.id DESC"


def page(ctx: Context, public_id: str, query: PageQuery) -> Page[Source]:
    sources = _sources(ctx)
    found, count, rows = ctx.db.run(
        ctx.sql(_found(ctx), id=public_id),
        ctx.sql(f"SELECT count(*) AS total {sources}", id=public_id),
        ctx.sql(
            f"SELECT {COLUMNS} {sources} ORDER BY {NEWEST_FIRST} LIMIT %(size)s OFFSET %(skip)s",
            id=public_id,
            size=query.size,
            skip=query.skip,
        ),
    )
    if not found:
        raise NotFound(read.NOT_FOUND, code="conclusion_not_found")
    return page_of(Source, rows, count[0]["total"], query)
