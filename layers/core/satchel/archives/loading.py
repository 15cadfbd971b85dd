"""Turns a group of lines into the statements that store and index it.

Rows go into a workspace with a hidden name. Its index is keyed by the name that it will have.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from psycopg.types.json import Json

from satchel import documents, search, storage
from satchel.archives import inserts, records
from satchel.archives.checking import Lines
from satchel.archives.container import END, HEADER, ORIGINALS, Damaged
from satchel.archives.state import Archive
from satchel.attachments import pages, read, state
from satchel.attachments.models import Record
from satchel.attachments.uploads import checksum_of
from satchel.base.db import Sql
from satchel.base.errors import Invalid, Unsupported
from satchel.conclusions import write
from satchel.context import Context
from satchel.files import grams
from satchel.files.settings import FileSettings
from satchel.storage.settings import StorageSettings
from satchel.store.records import IMPORT_PREFIX

CREATE = """
    WITH created AS (
        INSERT INTO workspaces (name, uid, metadata, configuration, created_at)
        VALUES (%(workspace)s, %(uid)s, %(metadata)s, %(configuration)s, %(created_at)s)
        RETURNING id)
    UPDATE archives SET workspace_id = (SELECT id FROM created) WHERE public_id = %(archive)s
"""
PLAIN = {
    "peers": [inserts.PEERS],
    "sessions": [inserts.SESSIONS],
    "members": [inserts.MEMBERS, inserts.BACKFILLS],
    "summaries": [inserts.SUMMARIES],
    "deleted_conclusions": [inserts.TOMBSTONES],
    "dreams": [inserts.DREAMS],
    "file_versions": [inserts.VERSIONS],
    "file_sources": [inserts.FILE_SOURCES],
    "file_readings": [inserts.FILE_READINGS],
    END: [],
}


@dataclass(frozen=True)
class Loader:
    ctx: Context
    """Within the name that the workspace will have."""
    archive: Archive

    @property
    def hidden(self) -> Context:
        return self.ctx.within(IMPORT_PREFIX + self.archive.id)

    def check(self, lines: Lines) -> None:
        """Holds each original to what an upload must pass."""
        if lines.kind != "attachments":
            return
        limit = self.ctx.settings(StorageSettings).max_file_size
        for record, data in self._originals(lines):
            if len(data) > limit:
                raise Invalid(
                    f"Attachment {record.id} takes {len(data)} bytes, and STORAGE_MAX_FILE_SIZE "
                    f"is {limit}."
                )
            try:
                documents.verify(data, record.file_type)
            except Unsupported as problem:
                raise Invalid(f"Attachment {record.id} is refused. {problem.detail}") from None

    def load(self, lines: Lines) -> list[Sql]:
        """Originals are stored at once. The statements belong in one batch."""
        given = lines.records
        match lines.kind:
            case "attachments":
                made = self._attachments(lines)
            case "messages":
                index = search.add_messages(self.ctx, {each.id: each.content for each in given})
                carriers = [each for each in given if each.attachment_ids]
                made = [_with(inserts.MESSAGES, given), _with(inserts.CARRIED, carriers), *index]
            case "attachment_pages":
                made = [_with(inserts.PAGES, given), *self._index_pages(given)]
            case "conclusions":
                index = search.add_conclusions(self.ctx, {each.id: each.content for each in given})
                rows = [vars(each) | {"hash": write.content_hash(each.content)} for each in given]
                made = [_with(inserts.CONCLUSIONS, rows), *index]
            case "conclusion_sources":
                noted = Sql(write.NOTE_SESSIONS, {"ids": [each.conclusion_id for each in given]})
                made = [_with(inserts.SOURCES, given), _with(inserts.SUPERSEDED, given), noted]
            case "files":
                made = [statement for file in given for statement in self._file(file)]
            case kind if kind == HEADER:
                ours = {"uid": self.archive.workspace_uid, "archive": self.archive.id}
                made = [Sql(CREATE, vars(given[0].workspace) | ours)]
            case kind:
                made = [_with(text, given) for text in PLAIN[kind]]
        # Embedding waits for the real name, which its digests are keyed by too.
        kept = (each for each in made if each.params.get("job_kind") != "embed")
        name = {"workspace": self.hidden.workspace}
        return [replace(each, params={**each.params, **name}) for each in kept]

    def _attachments(self, lines: Lines) -> list[Sql]:
        metering: list[Sql] = []
        for record, data in self._originals(lines):
            storage.folder(self.ctx, "attachments").put(record.object_name, data, record.mime_type)
            metering += state.metered(self.ctx, record)
        rows = [vars(each) | vars(self._record(each)) for each in lines.records]
        return [_with(inserts.ATTACHMENTS, rows), *metering]

    def _originals(self, lines: Lines) -> Iterator[tuple[Record, bytes]]:
        kept = [record for record in map(self._record, lines.records) if record.kept]
        for record in kept:
            data = lines.originals.get(ORIGINALS + record.object_name.partition("/")[2], b"")
            if (len(data), checksum_of(data)) != (record.size_bytes, record.checksum):
                raise Damaged(f"the original of attachment {record.id} is missing or altered.")
            yield record, data
        if len(lines.originals) > len(kept):
            raise Damaged(f"an original after {lines.name} belongs to none of its lines.")

    def _record(self, given: records.Attachment) -> Record:
        """Its type and place are worked out here, as for an upload."""
        file_type = documents.resolve_type(given.mime_type)
        name = f"{self.archive.workspace_uid}/{given.id}.{file_type.extension}"
        ours = {
            "type": file_type.kind,
            "mime_type": file_type.mime_type,
            "filename": documents.clean_filename(given.filename),
            "object_name": name,
            "storage_url": storage.folder(self.ctx, "attachments").url(name),
        }
        return Record.model_validate(vars(given) | ours)

    def _index_pages(self, given: list[records.AttachmentPage]) -> Iterator[Sql]:
        texts = defaultdict[str, dict[int, str]](dict)
        for page in given:
            ordered = sorted(page.texts.items(), key=lambda each: read.SOURCES.index(each[0]))
            texts[page.attachment_id][page.page] = "\n\n".join(text for _, text in ordered)
        for row in self.ctx.db.rows(read.select(self.hidden, list(texts))):
            yield from pages.index(self.ctx, Record(**row), texts[row["id"]])

    def _file(self, file: records.File) -> list[Sql]:
        folded, embed = grams.fold(file.content), self.ctx.settings(FileSettings).auto_embed
        return [
            Sql(inserts.FILE, vars(file) | {"folded": folded, "grams": grams.bitmap(folded)}),
            *search.replace_file(self.ctx, file.id, file.content, file.mime_type, embed=embed),
        ]


def _with(text: str, lines: Iterable[Any]) -> Sql:
    return Sql(text, {"lines": Json(lines)})
