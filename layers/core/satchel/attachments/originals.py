"""An attachment's bytes.

A file that came in a request commits with its record, so that the request neither waits for the
store nor leaves an object behind when it is refused. Its first job moves it to the store.
"""

from datetime import UTC, datetime, timedelta

from satchel import storage
from satchel.attachments import read, state
from satchel.attachments.models import Download, Record
from satchel.base.db import Sql
from satchel.base.errors import Conflict
from satchel.base.needs import Objects
from satchel.context import Context
from satchel.storage.settings import StorageSettings

NEEDS = (
    Objects("read", "attachments"),
    Objects("write", "attachments"),
    Objects("delete", "attachments"),
)

ITS_ID = """(
    SELECT id FROM attachments
    WHERE public_id = split_part(split_part(%(name)s, '/', 2), '.', 1) AND object_name = %(name)s)
"""
HOLD = f"INSERT INTO held_originals (attachment_id, data) VALUES ({ITS_ID}, %(data)b)"
HELD = f"SELECT data FROM held_originals WHERE attachment_id = {ITS_ID}"
RELEASE = f"DELETE FROM held_originals WHERE attachment_id = {ITS_ID}"
WANTED = f"""
    SELECT 1 FROM attachments a JOIN workspaces w ON w.id = a.workspace_id
    WHERE {state.SAME} AND a.status <> 'rejected' AND NOT a.deleted AND w.name IS NOT NULL
"""


def hold(record: Record, data: bytes) -> Sql:
    """For the batch that inserts the record."""
    return Sql(HOLD, {"name": record.object_name, "data": data})


def get(ctx: Context, object_name: str) -> bytes | None:
    """The row goes only once the object is there, so looking in this order misses neither."""
    held = _held(ctx, object_name)
    return storage.folder(ctx, "attachments").get(object_name) if held is None else held


def move_to_store(ctx: Context, record: Record) -> bytes | None:
    """Gives the bytes, if it had them to move."""
    data = _held(ctx, record.object_name) if record.held else None
    if data is not None:
        storage.folder(ctx, "attachments").put(record.object_name, data, record.mime_type)
        delete_if_unwanted(ctx, record, Sql(RELEASE, {"name": record.object_name}))
    return data


def delete_if_unwanted(ctx: Context, record: Record, *first: Sql) -> None:
    """Call it after writing an original, as an erasure may have looked for it too early."""
    if not ctx.db.first(*first, Sql(WANTED, state.same(record))):
        storage.folder(ctx, "attachments").delete([record.object_name])


def download(ctx: Context, attachment_id: str) -> Download:
    record, seconds = read.get(ctx, attachment_id), ctx.settings(StorageSettings).url_seconds
    if not record.kept:
        why = record.error or "It has not arrived, or has not been checked yet."
        raise Conflict(f"This attachment has no stored file. {why}", code="attachment_not_stored")
    move_to_store(ctx, record)
    expires_at = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=seconds)
    url = storage.folder(ctx, "attachments").download_url(
        record.object_name, record.filename, record.mime_type, seconds=seconds
    )
    return Download(url=url, expires_at=expires_at)


def _held(ctx: Context, object_name: str) -> bytes | None:
    row = ctx.db.first(Sql(HELD, {"name": object_name}, binary=True))
    return row["data"] if row else None
