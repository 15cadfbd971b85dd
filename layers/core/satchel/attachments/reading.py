"""The jobs that read a file's own text, and the text in its pictures."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from satchel import documents, jobs, storage
from satchel.attachments import extraction, originals, pages, read, state, validation
from satchel.attachments.models import Record
from satchel.attachments.settings import AttachmentSettings
from satchel.base.db import Sql
from satchel.context import Context
from satchel.storage.settings import StorageSettings

GRACE = timedelta(hours=1)
"""A store checks a form's expiry as an upload starts, and a slow one ends much later."""
WRITING_SECONDS = 120
PICTURE_SECONDS = 150
"""Enough for one page: drawing it, and OCR or a model's reply."""
SCAN_FAILED = "OCR failed, and did not read page"


def extract_all(ctx: Context) -> None:
    reserve = ctx.settings(AttachmentSettings).pdf_seconds + WRITING_SECONDS
    jobs.drain(ctx, state.EXTRACT, _extract, reserve=reserve, on_failure=_extraction_failed)


def scan_all(ctx: Context) -> None:
    jobs.drain(ctx, state.OCR, _scan, reserve=PICTURE_SECONDS, on_failure=_scan_failed)


def subject(ctx: Context, claim: jobs.Claim) -> Record:
    if record := read.find(ctx, claim.job.payload["id"]):
        return record
    raise jobs.LeaseLost


def original(ctx: Context, record: Record) -> bytes:
    if (data := storage.folder(ctx, "attachments").get(record.object_name)) is None:
        raise jobs.Permanent("Its original is missing from the object store.")
    return data


def picture(record: Record, data: bytes, page: int) -> bytes:
    return documents.render_page(data, page) if record.type == "pdf" else data


def while_time_lasts(ctx: Context, numbers: list[int]) -> Iterator[int]:
    for number in numbers:
        yield number
        if number != numbers[-1] and ctx.seconds_left < PICTURE_SECONDS:
            raise jobs.Later


def abandoned_before(ctx: Context) -> datetime:
    return datetime.now(UTC) - timedelta(seconds=ctx.settings(StorageSettings).url_seconds) - GRACE


def _extract(ctx: Context, claim: jobs.Claim) -> None:
    record = subject(ctx, claim)
    moved = originals.move_to_store(ctx, record)
    if record.status == "awaiting_upload":
        # A file that is kept gets a job of its own.
        if not validation.validate(ctx, record) and record.created_at < abandoned_before(ctx):
            validation.reject(ctx, record, "No file arrived before the upload form expired.")
    elif claim.job.payload.get("index"):
        pages.index_stored(ctx, claim, record)
        claim.commit(*pages.ending(ctx, record))
    elif record.kept and record.page_count is None:
        try:
            found = _own_text(ctx, record.but(status="processing", error=None), moved)
        except documents.Unreadable as problem:
            claim.commit(*_extraction_failed(ctx, claim, problem.detail))
        else:
            pages.write_own(ctx, claim, record, found.pages)
            claim.commit(*pages.ending(ctx, found.record))


def _own_text(ctx: Context, record: Record, data: bytes | None) -> extraction.Extracted:
    if record.type == "image":
        return extraction.of_image(ctx, record)
    data = data or original(ctx, record)
    if record.type == "text":
        return extraction.of_text(record, documents.read_text(data, record.file_type))
    settings = ctx.settings(AttachmentSettings)
    limits = documents.PdfLimits(pages=settings.pdf_pages, seconds=settings.pdf_seconds)
    return extraction.of_pdf(ctx, record, documents.read_pdf(data, limits))


def _extraction_failed(ctx: Context, claim: jobs.Claim, reason: str) -> list[Sql]:
    record = subject(ctx, claim)
    if not record.kept:
        validation.reject(ctx, record, f"The file could not be checked: {reason}")
        return []
    failed = record.but(status="failed", error=reason)
    return [state.hold(record), state.save(failed), *state.announce(ctx, failed, was=record.status)]


def _scan(ctx: Context, claim: jobs.Claim) -> None:
    record = subject(ctx, claim)
    data = original(ctx, record)
    for page in while_time_lasts(ctx, record.unscanned):
        record, text = record.but(unscanned=record.unscanned[1:]), ""
        try:
            text = documents.ocr(picture(record, data, page))
        except documents.Unreadable as problem:
            record = record.noting(problem.detail)
        pages.write_seen(ctx, claim, record, page, "ocr", text)
    claim.commit(*pages.ending(ctx, record))


def _scan_failed(ctx: Context, claim: jobs.Claim, reason: str) -> list[Sql]:
    """What the other steps read is still of use. The job keeps the pages, for a retry."""
    record = subject(ctx, claim)
    unread = ", ".join(map(str, record.unscanned))
    record = record.noting(f"{SCAN_FAILED} {unread}: {reason}")
    return [claim.note(unscanned=record.unscanned), *pages.ending(ctx, record.but(unscanned=[]))]
