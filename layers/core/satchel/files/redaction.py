"""Takes out of managed files what rested on conclusions that are gone."""

from collections.abc import Sequence
from io import StringIO

from satchel.base.connect import Row
from satchel.base.db import Sql
from satchel.context import Context
from satchel.files.paths import DREAMS
from satchel.files.read import FILE_ID
from satchel.files.versions import Draft, identify, lock, save

NOTICE = "This report rested on data that has been erased.\n"

# Cards come first, as redacting one marks more of its reports.
MARKED = f"""
    SELECT w.name AS workspace, p.name AS peer, f.path
    FROM (SELECT DISTINCT file_id FROM file_sources WHERE conclusion_id IS NULL) marks,
         LATERAL (SELECT * FROM files WHERE id = marks.file_id OFFSET 0) f,
         LATERAL (SELECT * FROM peers WHERE id = f.peer_id OFFSET 0) p
    JOIN workspaces w ON w.id = p.workspace_id
    WHERE w.name IS NOT NULL AND p.name IS NOT NULL AND %(workspace)s IN ('', w.name)
    ORDER BY starts_with(f.path, '{DREAMS}'), f.id
"""
TAKE_MARKS = f"""
    DELETE FROM file_sources WHERE file_id = {FILE_ID} AND conclusion_id IS NULL
    RETURNING first_version, last_version
"""
HISTORY = f"""
    SELECT version_number, created_by, content FROM file_versions
    WHERE file_id = {FILE_ID} ORDER BY version_number
"""
REWRITE = f"""
    UPDATE file_versions v
    SET content = given.value, size_bytes = octet_length(given.value), redacted = true
    FROM jsonb_each_text(%(contents)s) given
    WHERE v.file_id = {FILE_ID} AND v.version_number = given.key::integer
"""
# Each dream is shown the card, so the reports written since may repeat what is taken out of it.
MARK_LATER_REPORTS = f"""
    INSERT INTO file_sources (file_id, first_version, last_version)
    SELECT report.id, min(v.version_number), report.current_version
    FROM files card JOIN file_versions since ON since.file_id = card.id
    JOIN files report ON (report.peer_id, report.observed_id) = (card.peer_id, card.observed_id)
    JOIN file_versions v ON v.file_id = report.id AND v.created_at > since.created_at
    WHERE card.id = {FILE_ID} AND since.version_number = %(since)s
      AND starts_with(report.path, '{DREAMS}') AND v.created_by <> 'system' AND NOT v.redacted
    GROUP BY report.id
"""


def redact(ctx: Context) -> None:
    """Call once conclusions are deleted. A context with no workspace covers them all."""
    while marked := ctx.db.rows(ctx.sql(MARKED)):
        for file in marked:
            _redact_file(ctx.within(file["workspace"]), file["peer"], file["path"])


def _redact_file(ctx: Context, peer: str, path: str) -> None:
    def sql(text: str, **params: object) -> Sql:
        return ctx.sql(text, peer=peer, path=path, **params)

    with ctx.db.transaction():
        _, marks, history = ctx.db.run(lock(ctx, peer), sql(TAKE_MARKS), sql(HISTORY))
        if not marks:
            return
        contents = (_reports if path.startswith(DREAMS) else _cards)(history, marks)
        # Always a new version: work that read the file before must find that it has changed.
        current: str = history[-1]["content"]
        current = contents.get(history[-1]["version_number"], current)
        from_card = contents and not path.startswith(DREAMS)
        ctx.db.run(
            *([sql(MARK_LATER_REPORTS, since=min(contents))] if from_card else []),
            sql(REWRITE, contents={str(number): text for number, text in contents.items()}),
            *save(ctx, Draft(peer, path, current, identify(ctx, peer, path), created_by="system")),
        )


def _reports(history: Sequence[Row], marks: Sequence[Row]) -> dict[int, str]:
    spans = {(mark["first_version"], mark["last_version"]) for mark in marks}
    contents, erased = {}, False
    for version in history:
        number = version["version_number"]
        # An earlier redaction's version repeats the one before it.
        repeats = version["created_by"] == "system" and (erased or version is history[0])
        if erased := repeats or any(first <= number <= last for first, last in spans):
            contents[number] = NOTICE
    return contents


def _cards(history: Sequence[Row], marks: Sequence[Row]) -> dict[int, str]:
    """Each card is written from the one before, so every entry made since the first mark goes.

    Entries that are older, or that a user added, stay.
    """
    since = min(mark["first_version"] for mark in marks)
    erased: dict[str, bool] = {}
    contents = {}
    for version in history:
        number = version["version_number"]
        # Where retention has dropped the versions before this one, who wrote a line is unknown.
        by_user = version["created_by"] == "user" and version is not history[0]
        suspect = number >= since and not by_user
        lines = StringIO(version["content"], newline="").readlines()
        kept = [line for line in lines if not erased.setdefault(_entry(line), suspect)]
        if len(kept) < len(lines):
            contents[number] = "".join(kept)
    return contents


def _entry(line: str) -> str:
    return line.lstrip("\ufeff-*+ \t").rstrip()
