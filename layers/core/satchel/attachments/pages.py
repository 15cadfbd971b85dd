"""Stores and indexes the text of pages, and ends a step of reading."""

from collections.abc import Iterator, Mapping
from typing import Literal

from psycopg.types.json import Json

from satchel import jobs, search
from satchel.attachments import extraction, read, state
from satchel.attachments.models import Record
from satchel.base.db import Sql
from satchel.base.needs import Imports, Objects
from satchel.context import Context
from satchel.documents.names import MARKDOWN

NEEDS = (*state.NEEDS, *search.INDEX_NEEDS, Imports("documents"), Objects("read", "attachments"))
BATCH_CHARACTERS = 250_000

ADD = f"""
    INSERT INTO attachment_pages (attachment_id, page, source, text)
    SELECT (SELECT id FROM attachments WHERE {state.SAME}), key::integer, %(source)s, value
    FROM json_each_text(%(pages)s) WHERE value <> ''
    ON CONFLICT (attachment_id, page, source) DO UPDATE SET text = excluded.text
"""
ONE = f"SELECT p.source, p.text {read.ITS_PAGES} AND p.page = %(page)s"
ALL = f"SELECT p.page, {read.PAGE_TEXT} AS text {read.ITS_PAGES} GROUP BY p.page ORDER BY p.page"
STORED = f"SELECT p.page {read.ITS_PAGES}"

# As many pages as are sure to outrun a description. A length in bytes is known without reading.
OPENING = f"""
    SELECT p.page, left({read.PAGE_TEXT}, %(characters)s + 1) AS text {read.ITS_PAGES}
      AND p.page <= (
        SELECT max(page) FROM (
            SELECT p.page, sum(octet_length(p.text)) OVER (ORDER BY p.page, p.source)
                           - octet_length(p.text) AS before
            {read.ITS_PAGES}) sizes
        WHERE before <= 4 * %(characters)s)
    GROUP BY p.page ORDER BY p.page
"""


def add(record: Record, pages: Mapping[int, str], source: str = "text") -> Sql:
    return Sql(ADD, {"source": source, "pages": Json(pages), **state.same(record)})


def index(ctx: Context, record: Record, pages: Mapping[int, str]) -> list[Sql]:
    """A CSV file has become Markdown tables by now, so it is not cut as CSV."""
    has_headings = record.file_type == MARKDOWN
    return search.replace_pages(ctx, record.id, pages, record.mime_type if has_headings else "")


def write_own(ctx: Context, claim: jobs.Claim, record: Record, pages: Mapping[int, str]) -> None:
    """In batches, which keep memory flat. An attempt goes on from where the last one stopped."""
    done = {row["page"] for row in ctx.db.rows(ctx.sql(STORED, id=record.id))}
    for batch in _batches({n: text for n, text in pages.items() if n not in done}):
        claim.checkpoint(state.hold(record), add(record, batch), *index(ctx, record, batch))


def index_stored(ctx: Context, claim: jobs.Claim, record: Record) -> None:
    rows = ctx.db.rows(ctx.sql(ALL, id=record.id))
    for batch in _batches({row["page"]: row["text"] for row in rows}):
        claim.checkpoint(state.hold(record), *index(ctx, record, batch))


def write_seen(
    ctx: Context,
    claim: jobs.Claim,
    record: Record,
    page: int,
    source: Literal["ocr", "vision"],
    text: str,
    *also: Sql,
) -> None:
    """Adds what was made out in a picture to what its page has, and saves the record."""
    rows = ctx.db.rows(ctx.sql(ONE, id=record.id, page=page))
    texts = {row["source"]: row["text"] for row in rows} | {source: text}
    whole = "\n\n".join(texts[each] for each in read.SOURCES if texts.get(each))
    written = [add(record, {page: text}, source), *index(ctx, record, {page: whole})]
    claim.checkpoint(state.hold(record), *(written if text else ()), state.save(record), *also)


def redescribed(ctx: Context, record: Record) -> Record:
    characters = extraction.DESCRIPTION_CHARACTERS
    rows = ctx.db.rows(ctx.sql(OPENING, id=record.id, characters=characters))
    opening = extraction.joined(record, {row["page"]: row["text"] for row in rows})
    record = extraction.described(record, opening)
    return record.but(token_count=extraction.tokens_of(record))


def ending(ctx: Context, record: Record) -> list[Sql]:
    """The statements that end a step."""
    record, follow_up = state.moved_on(ctx, redescribed(ctx, record))
    return [state.hold(record), state.save(record), *follow_up]


def _batches(pages: Mapping[int, str]) -> Iterator[dict[int, str]]:
    batch, size = dict[int, str](), 0
    for number, text in pages.items():
        batch[number], size = text, size + len(text)
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch
