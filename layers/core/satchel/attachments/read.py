"""Reading attachments, their text and their originals, within the caller's scope."""

from collections.abc import Sequence

from satchel.access import readable
from satchel.attachments.models import Attachment, Record, TextPage
from satchel.base.db import Sql
from satchel.base.errors import NotFound
from satchel.base.names import WORKSPACE, here
from satchel.context import Context
from satchel.listing.filters import Column, compile_filters
from satchel.listing.pages import ListBody, ListQuery, Page, PageQuery, page_of, paged

COLUMNS = """
    a.public_id AS id, a.type, a.filename, a.mime_type, a.size_bytes, a.checksum, a.storage_url,
    a.status, a.error, a.page_count, a.description, a.description_truncated, a.created_at
"""
"""An `Attachment`, from the row `a`."""
RECORD = f"""
    {COLUMNS}, a.object_name, a.token_count, a.unscanned, a.undescribed, a.vision_queued,
    EXISTS (SELECT FROM held_originals WHERE attachment_id = a.id OFFSET 0) AS held
"""

# Most messages carry none, and finding that out takes less than starting to gather them.
OF_MESSAGE = f"""CASE WHEN EXISTS (
    SELECT FROM message_attachments WHERE message_id = m.id OFFSET 0) THEN (
    SELECT json_agg(carried ORDER BY carried.ordinal) FROM (
        SELECT link.ordinal, {COLUMNS} FROM message_attachments link
        JOIN attachments a ON a.id = link.attachment_id
        WHERE link.message_id = m.id AND NOT a.deleted) carried) END
"""
"""The attachments of the message `m`, or null. Whoever reads a message may read these."""

FIELDS = {
    "id": Column("a.public_id"),
    "checksum": Column("a.checksum", nullable=True),
    "size_bytes": Column("a.size_bytes", "integer"),
    "created_at": Column("a.created_at", "time"),
} | {name: Column(f"a.{name}") for name in ("type", "filename", "mime_type", "status")}

SOURCES = ("text", "vision", "ocr")
"""The order of a page's texts. A model's description comes before what OCR made out."""
PAGE_TEXT = rf"string_agg(p.text, E'\n\n' ORDER BY array_position(ARRAY{list(SOURCES)}, p.source))"
"""One page's text, over its rows `p`."""
ITS_PAGES = f"""
    FROM attachment_pages p
    WHERE p.attachment_id = (SELECT id FROM attachments a WHERE public_id = %(id)s AND {here("a")})
"""
COUNT_PAGES = f"SELECT count(DISTINCT p.page) AS total {ITS_PAGES}"
SOME_PAGES = f"""
    SELECT p.page, {PAGE_TEXT} AS text {ITS_PAGES} AND p.page = ANY(ARRAY(
        SELECT DISTINCT p.page {ITS_PAGES} ORDER BY p.page LIMIT %(size)s OFFSET %(skip)s))
    GROUP BY p.page ORDER BY p.page
"""


class UnknownAttachment(NotFound):
    """One that is out of scope looks exactly like a missing one."""

    code = "attachment_not_found"

    def __init__(self, name: str) -> None:
        super().__init__(f"This workspace has no attachment {name[:200]}.")


def visible(ctx: Context) -> str:
    return f"a.workspace_id = {WORKSPACE} AND {readable.attachments(ctx.scope)}"


def select(ctx: Context, ids: Sequence[str]) -> Sql:
    """A `Record` for each of those that the caller may read."""
    # The subquery keeps the planner on the index of ids, and off the workspace's whole list.
    text = f"""
        SELECT {RECORD}
        FROM (SELECT * FROM attachments WHERE public_id = ANY(%(ids)s::text[]) OFFSET 0) a
        WHERE {visible(ctx)}"""
    return ctx.sql(text, ids=list(ids))


def find(ctx: Context, attachment_id: str) -> Record | None:
    row = ctx.db.first(select(ctx, [attachment_id]))
    return Record(**row) if row else None


def get(ctx: Context, attachment_id: str) -> Record:
    if record := find(ctx, attachment_id):
        return record
    raise UnknownAttachment(attachment_id)


def page(ctx: Context, query: ListQuery, body: ListBody) -> Page[Attachment]:
    where = compile_filters(body.filters, FIELDS)
    rows = readable.attached(ctx.scope).rows if ctx.scope.narrow else "attachments a"
    source = ctx.sql(f"FROM {rows} WHERE {visible(ctx)} AND {where.text}", **where.params)
    order = ("a.created_at", "a.id")
    return paged(ctx, Attachment, query, select=COLUMNS, source=source, order=order)


def text(ctx: Context, attachment_id: str, query: PageQuery) -> Page[TextPage]:
    """Pages with no text are left out."""
    found, count, pages = ctx.db.run(
        select(ctx, [attachment_id]),
        ctx.sql(COUNT_PAGES, id=attachment_id),
        ctx.sql(SOME_PAGES, id=attachment_id, size=query.size, skip=query.skip),
    )
    if not found:
        raise UnknownAttachment(attachment_id)
    return page_of(TextPage, pages, count[0]["total"], query)
