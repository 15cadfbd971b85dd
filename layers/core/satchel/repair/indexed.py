"""Compares each text with its passages, and each passage with its vectors."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from satchel import search
from satchel.attachments import read, state
from satchel.base.connect import Row
from satchel.base.db import Sql
from satchel.base.names import here
from satchel.context import Context
from satchel.documents.names import MARKDOWN
from satchel.files.settings import FileSettings
from satchel.repair.findings import Compared
from satchel.search import analyser, chunker, index
from satchel.search.keys import keys_of

PASSAGES = 5000

TEXTS = f"""
    SELECT t.*, md5(t.text) AS digest, (
        SELECT json_agg(json_build_array(coalesce(p.text, t.text), p.keys, p.analyser)
                        ORDER BY p.ordinal)
        FROM passages p WHERE p.{{kind}}_id = t.id AND coalesce(p.page, 0) = t.page) AS passages
    FROM (SELECT * FROM ({{select}}) s
          WHERE {here("s")} AND id >= %(id)s AND (id, page) > (%(id)s, %(page)s)
          ORDER BY id, page LIMIT {{batch}}) t
    ORDER BY id, page
"""
LOCK = "SELECT FROM {kind}s WHERE id = %(id)s FOR NO KEY UPDATE"
CHANGED = "changed_meanwhile"
REQUIRE_SAME = f"""
    SELECT refuse(409, '{CHANGED}', 'The text has changed.') WHERE NOT EXISTS (
        SELECT FROM ({{select}}) s WHERE id = %(id)s AND page = %(page)s AND md5(text) = %(digest)s)
"""
WHOLE = "SELECT id, public_id, workspace_id, 0 AS page, content AS text, {} AS mime_type FROM {}"
# An uploaded document's pages are stored first, and indexed by a job.
PAGES = f"""
    SELECT a.id, a.public_id, a.workspace_id, t.page, t.text,
           CASE WHEN a.mime_type = '{MARKDOWN.mime_type}' THEN a.mime_type ELSE '' END AS mime_type
    FROM attachments a, LATERAL (
        SELECT p.page, {read.PAGE_TEXT} AS text FROM attachment_pages p
        WHERE p.attachment_id = a.id GROUP BY p.page) t
    WHERE NOT a.deleted AND NOT EXISTS (
        SELECT FROM jobs WHERE (kind, workspace_id) = ('{state.EXTRACT}', a.workspace_id)
          AND ordering_key = a.public_id AND due_at IS NOT NULL)
"""

LACKS_VECTOR = """
    (p.file_id IS NULL OR %(embed_files)s)
    AND NOT EXISTS (SELECT FROM unembedded WHERE passage_id = p.id)
    AND NOT EXISTS (
        SELECT FROM vectors v JOIN workspace_models m ON m.workspace_id = p.workspace_id
        WHERE v.passage_id = p.id AND v.model = (coalesce(m.coming, m.serving) ->> 'id')::integer)
"""
"""Of the passage `p`: it has none of the newest model, and is not waiting for one."""
VECTORS = f"""
    SELECT id, {LACKS_VECTOR} AS lacking FROM passages p
    WHERE {here("p")} AND id > %(after)s ORDER BY id LIMIT {PASSAGES}
"""
EMBED = f"""
    INSERT INTO unembedded (passage_id, workspace_id)
    SELECT id, workspace_id FROM passages p WHERE id = ANY(%(ids)s::bigint[]) AND {LACKS_VECTOR}
    FOR KEY SHARE ON CONFLICT DO NOTHING
"""


@dataclass(frozen=True)
class Texts:
    kind: index.Source
    select: str
    batch: int
    add: Callable[[Context, Row], list[Sql]]

    def __call__(self, ctx: Context, place: Any) -> Compared:
        rows = ctx.db.rows(ctx.sql(TEXTS.format(**vars(self)), **place or {"id": 0, "page": 0}))
        wrong = [row for row in rows if not _agrees(ctx, row)]
        last = {"id": rows[-1]["id"], "page": rows[-1]["page"]} if rows else None
        return Compared(last, [row["public_id"] for row in wrong], partial(self._redo, ctx, wrong))

    def _redo(self, ctx: Context, rows: list[Row]) -> list[Sql]:
        statements = []
        for row in rows:
            which = {name: row[name] for name in ("id", "page", "digest")}
            statements += [ctx.sql(t.format(**vars(self)), **which) for t in (LOCK, REQUIRE_SAME)]
            if not row["page"]:
                statements.append(search.remove(ctx, self.kind, [row["public_id"]]))
            statements += self.add(ctx, row)
        return statements


def _file(ctx: Context, row: Row) -> list[Sql]:
    embed = ctx.settings(FileSettings).auto_embed
    return search.replace_file(ctx, row["public_id"], row["text"], row["mime_type"], embed=embed)


def _page(ctx: Context, row: Row) -> list[Sql]:
    return search.replace_pages(ctx, row["public_id"], {row["page"]: row["text"]}, row["mime_type"])


def _message(ctx: Context, row: Row) -> list[Sql]:
    return search.add_messages(ctx, {row["public_id"]: row["text"]})


def _conclusion(ctx: Context, row: Row) -> list[Sql]:
    return search.add_conclusions(ctx, {row["public_id"]: row["text"]})


messages = Texts("message", WHOLE.format("''", "messages"), 500, _message)
conclusions = Texts("conclusion", WHOLE.format("''", "conclusions"), 500, _conclusion)
files = Texts("file", WHOLE.format("mime_type", "files"), 3, _file)
attachments = Texts("attachment", PAGES, 100, _page)


def vectors(ctx: Context, after: Any) -> Compared:
    sql = partial(ctx.sql, embed_files=ctx.settings(FileSettings).auto_embed)
    rows = ctx.db.rows(sql(VECTORS, after=after or 0))
    ids = [row["id"] for row in rows if row["lacking"]]
    repair = [sql(EMBED, ids=ids), index.embed_soon(ctx)]
    return Compared(rows[-1]["id"] if rows else None, list(map(str, ids)), lambda: repair)


def _agrees(ctx: Context, row: Row) -> bool:
    """Keys of an older analyser are being replaced already."""
    wanted, stored = chunker.split(row["text"], row["mime_type"]), row["passages"] or []
    if [passage.text for passage in wanted] != [text for text, _, _ in stored]:
        return False
    for passage, (_, keys, version) in zip(wanted, stored, strict=True):
        literal, _ = keys_of(ctx.workspace, " ".join((*passage.headings, passage.text)))
        if version == analyser.VERSION and json.loads(f"[{literal[1:-1]}]") != sorted(keys):
            return False
    return True
