"""Honcho's upload: a file's text becomes messages, and the first of them carries the original."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, Json

from satchel import documents
from satchel.attachments import extraction, originals, pages, state, uploads
from satchel.attachments.models import FileForm, FilePart, Record
from satchel.base.db import Sql
from satchel.base.errors import Invalid, TooLarge, Unsupported
from satchel.base.models import Metadata, Name, NoNul, Time, storable
from satchel.context import Context
from satchel.documents import names
from satchel.documents.text import readable
from satchel.messages import write
from satchel.messages.models import MAX_CONTENT, Message, NewMessage
from satchel.store.configuration import MessageConfiguration

NEEDS = (*uploads.KEEPS, *write.NEEDS)
PDF_LIMITS = documents.PdfLimits(pages=500, characters=2_000_000, seconds=12, page_seconds=5)


class UploadForm(FileForm):
    peer_id: Name
    metadata: Json[Metadata | None] | None = None
    configuration: Json[MessageConfiguration | None] | None = None
    created_at: Time | None = None
    content: Annotated[str, Field(max_length=MAX_CONTENT), NoNul] = ""
    """Said ahead of the file's text, or in its place if it has none."""


def upload(ctx: Context, session: str, form: UploadForm) -> list[Message]:
    uploads.require_small(ctx, form.file)
    file_type = _type_of(form.file)
    decoded = documents.verify(form.file.data, file_type)
    record = uploads.draft_of(ctx, form.file, file_type)
    found, text = _read(ctx, record, form.file.data, decoded)
    record = extraction.described(found.record, extraction.joined(found.record, found.pages))
    if not record.unscanned and not record.undescribed:
        record = state.settled(record)
    shared: dict[str, Any] = vars(form) | {"metadata": form.metadata or {}}
    parts = extraction.cut("\n\n".join(filter(None, [form.content, text])), MAX_CONTENT)
    messages = [NewMessage.model_construct(None, **shared | {"content": part}) for part in parts]

    def attachment() -> Iterator[Sql]:
        record.token_count = extraction.tokens_of(record)
        yield from uploads.insert(ctx, record)
        yield originals.hold(record, form.file.data)
        yield pages.add(record, found.pages)
        # The messages make the text searchable at once, so its pages can wait a moment.
        yield state.job(ctx, state.EXTRACT, record, index=True)
        yield from state.announce(ctx, record, was="processing")

    return write.append(
        ctx,
        session,
        messages,
        [[record], *([] for _ in messages[1:])],
        document=record.id if text else None,
        before=attachment(),
        after=state.metered(ctx, record),
    )


def _type_of(file: FilePart) -> documents.FileType:
    """Honcho takes any `text/*` here. It is kept and served as plain text."""
    if file.content_type.lower().startswith("text/"):
        with suppress(Unsupported):
            return documents.resolve_type(file.content_type, file.filename)
        return names.PLAIN
    return documents.resolve_type(file.content_type, file.filename)


def _read(ctx: Context, record: Record, data: bytes, text: str) -> tuple[extraction.Extracted, str]:
    """The attachment's pages, and the messages' text."""
    if record.type == "image":
        return extraction.of_image(ctx, record), ""
    if record.type == "pdf":
        found = extraction.of_pdf(ctx, record, _whole_pdf(ctx, data))
        return found, extraction.joined(record, found.pages)
    found = extraction.of_text(record, readable(text, record.file_type))
    if record.file_type == names.JSON and text.strip():
        text = _reserialised(text)
    return found, storable(text)


def _whole_pdf(ctx: Context, data: bytes) -> documents.Pdf:
    """Messages that stopped short of the file's end would pass for all of it."""
    pdf = documents.read_pdf(data, PDF_LIMITS)
    if any(unread.reason != "page_failed" for unread in pdf.unread):
        raise TooLarge(
            f"This PDF is too long to read within a request. {pdf.notice} Upload it with "
            f"POST /v3/workspaces/{ctx.workspace}/attachments, and attach it to a message."
        )
    return pdf


def _reserialised(text: str) -> str:
    try:
        return json.dumps(json.loads(text), ensure_ascii=False)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The file is not valid JSON: {error}.", code="invalid_json") from None
