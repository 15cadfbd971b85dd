"""An attachment's way from status to status, as statements for the batch that moves it on.

Its own text is read first, then OCR runs, then a vision model. Each step queues the next, so
only one of them writes at a time.
"""

from collections.abc import Iterator

from satchel import jobs, metering, webhooks
from satchel.attachments.models import Record, Status
from satchel.attachments.settings import vision_is_on
from satchel.base.db import Sql
from satchel.base.names import WORKSPACE
from satchel.base.needs import Rings
from satchel.context import Context
from satchel.metering.events import UPLOAD

EXTRACT, OCR, VISION = "extract", "ocr", "vision"
READING = f"('{EXTRACT}', '{OCR}', '{VISION}')"
"""Those kinds of job, as a list in SQL."""
NEEDS = (Rings(EXTRACT), Rings(OCR), Rings(VISION), *metering.NEEDS)

CHANGING = (
    "checksum",
    "status",
    "error",
    "description",
    "description_truncated",
    "token_count",
    "page_count",
    "unscanned",
    "undescribed",
    "vision_queued",
)

SAME = "public_id = %(id)s AND object_name = %(object_name)s"
"""The row of a `Record`. An imported copy has its id too, but a place of its own."""
AT_NAMES = """
    public_id = ANY(ARRAY(SELECT split_part(unnest(%(names)s::text[]), '/', 2)))
    AND split_part(object_name, '.', 1) = ANY(%(names)s::text[])
"""
"""The rows with these names in `incoming`."""
IS_AWAITED = "status || '' = 'awaiting_upload'"
"""Spelled so that a lookup stays on the index of ids, and off that of all awaited uploads."""

# A job's commit takes this code to mean that its work is no longer wanted.
HOLD = f"""
    SELECT refuse(409, 'subject_deleted', 'The attachment has been deleted.')
    WHERE NOT EXISTS (
        SELECT FROM attachments WHERE {SAME} AND NOT deleted FOR NO KEY UPDATE)
"""

# It runs after the row is locked. Attaching takes that lock too, so no message is missed.
SAVE = f"""
    WITH recounted AS (
        UPDATE messages m SET token_count = m.token_count + %(token_count)s - a.token_count
        FROM (SELECT id, token_count FROM attachments WHERE {SAME}) a
        JOIN message_attachments link ON link.attachment_id = a.id
        WHERE a.token_count <> %(token_count)s AND m.id = link.message_id)
    UPDATE attachments SET {", ".join(f"{name} = %({name})s" for name in CHANGING)}
    WHERE {SAME}
"""

JOB_COLUMNS = ("workspace_id", "payload", "dedupe_key", "ordering_key")
UNCHECKED = f"""
    SELECT workspace_id, jsonb_build_object('id', public_id), public_id, public_id FROM attachments
    WHERE {AT_NAMES} AND {IS_AWAITED}
"""
UPLOADED = f"SELECT {WORKSPACE}, %(kind)s::text, %(bytes)s::bigint"


def same(record: Record) -> dict[str, str]:
    """The parameters of `SAME`."""
    return {"id": record.id, "object_name": record.object_name}


def hold(record: Record) -> Sql:
    return Sql(HOLD, same(record))


def save(record: Record) -> Sql:
    return Sql(SAVE, {name: getattr(record, name) for name in CHANGING} | same(record))


def settled(record: Record) -> Record:
    return record.but(status="ready" if record.description else "stored")


def moved_on(ctx: Context, record: Record) -> tuple[Record, list[Sql]]:
    """After a step: the record, and either the next step's job or the event that ends it."""
    if record.unscanned:
        return record.but(status="processing"), [job(ctx, OCR, record)]
    if record.undescribed and not record.vision_queued and vision_is_on(ctx):
        return record.but(vision_queued=True), [job(ctx, VISION, record)]
    return (done := settled(record)), announce(ctx, done, was=record.status)


def job(ctx: Context, kind: str, record: Record, **more: bool) -> Sql:
    # Copies of one picture wait for each other, so that the later ones find its description.
    ordering = record.checksum if kind == VISION else record.id
    return jobs.enqueue(ctx, kind, {"id": record.id, **more}, dedupe=record.id, ordering=ordering)


def check_uploads(names: list[str]) -> Sql:
    """Has a worker look in `incoming` for those of these names that are still awaited."""
    return jobs.enqueue_rows(EXTRACT, JOB_COLUMNS, Sql(UNCHECKED, {"names": names}))


def announce(ctx: Context, record: Record, *, was: Status) -> list[Sql]:
    data = {"attachment_id": record.id, "status": record.status, "type": record.type}
    return [] if record.status == was else [webhooks.emit(ctx, f"attachment.{record.status}", data)]


def metered(ctx: Context, record: Record) -> Iterator[Sql]:
    """For the end of the batch in which the original becomes kept."""
    yield metering.emit(ctx, UPLOAD, [storage_event(record)])
    yield metering.count_bytes(ctx.sql(UPLOADED, kind=record.type, bytes=record.size_bytes))


def storage_event(record: Record) -> metering.Event:
    data = {
        "attachment_id": record.id,
        "attachment_type": record.type,
        "storage_url": record.storage_url,
        "mime_type": record.mime_type,
        "size_bytes": record.size_bytes,
    }
    return metering.Event(record.workspace_uid, record.id, data)
