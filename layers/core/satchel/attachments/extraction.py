"""A file's own text, as pages. Nothing here touches the database or the store."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from satchel import documents
from satchel.attachments.models import Record
from satchel.attachments.settings import AttachmentSettings, VisionSettings
from satchel.base.tokens import count_tokens
from satchel.context import Context
from satchel.documents.names import CSV

PAGE_CHARACTERS = 25_000
"""A text file has no pages of its own. Fifty of this size fit in a reply."""
DESCRIPTION_CHARACTERS = 4000
BREAKS = (("\n\n", "\r\n\r\n"), ("\n",), (". ", "! ", "? ", "。"), (" ",))
TABLE_HEADER = re.compile(r"^\|.{0,5000}\n\| ?---.{0,5000}\n", re.MULTILINE)


@dataclass(frozen=True)
class Extracted:
    record: Record
    """With its number of pages, and those that are left for OCR and vision."""
    pages: dict[int, str] = field(default_factory=dict)


def of_image(ctx: Context, record: Record) -> Extracted:
    unscanned = [1] if ctx.settings(AttachmentSettings).ocr_pages else []
    return Extracted(record.but(page_count=1, unscanned=unscanned, undescribed=[1]))


def of_text(record: Record, text: str) -> Extracted:
    parts = list(cut(text, PAGE_CHARACTERS))
    if record.file_type == CSV and (header := TABLE_HEADER.search(text)):
        # Each page is a table of its own, so that a reader of one knows what its columns are.
        parts = [header[0] + part if _continues_table(part) else part for part in parts]
    pages = dict(enumerate(parts, 1)) if text.strip() else {}
    return Extracted(record.but(page_count=len(parts)), pages)


def of_pdf(ctx: Context, record: Record, pdf: documents.Pdf) -> Extracted:
    scans = [page.number for page in pdf.pages if page.needs_ocr]
    figures = [page.number for page in pdf.pages if page.mostly_figure]
    most = ctx.settings(AttachmentSettings).ocr_pages
    record = record.noting(pdf.notice).but(
        page_count=pdf.page_count,
        unscanned=scans[:most],
        undescribed=figures[: ctx.settings(VisionSettings).vision_max_pages],
    )
    if scans[most:]:
        record = record.noting(
            f"Not read: the scans from page {scans[most]} on (over the limit of {most} for OCR)."
        )
    return Extracted(record, {page.number: page.text for page in pdf.pages if page.text.strip()})


def joined(record: Record, pages: Mapping[int, str]) -> str:
    if record.type == "pdf":
        return "\n\n".join(f"[Page {number}]\n{text}" for number, text in pages.items())
    return "".join(pages.values())


def described(record: Record, text: str) -> Record:
    """`text` is the file's, or enough of its start to tell whether it outruns a description."""
    return record.but(
        description=text[:DESCRIPTION_CHARACTERS] or None,
        description_truncated=len(text) > DESCRIPTION_CHARACTERS,
    )


def tokens_of(record: Record) -> int:
    """What it adds to a message that carries it."""
    return record.token_count if record.type == "image" else count_tokens(record.description or "")


def cut(text: str, size: int) -> Iterator[str]:
    """At least one part. Each ends at the best break that fits, and together they are the text."""
    start = 0
    while len(text) - start > size:
        end = _last_break(text, start, start + size)
        yield text[start:end]
        start = end
    yield text[start:]


def _last_break(text: str, start: int, end: int) -> int:
    for marks in BREAKS:
        if ends := [at + len(mark) for mark in marks if (at := text.rfind(mark, start, end)) > 0]:
            return max(ends)
    return end


def _continues_table(part: str) -> bool:
    return part.startswith("|") and not TABLE_HEADER.match(part)
