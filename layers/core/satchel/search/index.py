"""Statements that index a source. They go in the batch of its write, after the source's own row.

A source is named by its public id. Deleting its row deletes its passages and their vectors.
"""

import random
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from psycopg.types.json import Json

from satchel import jobs
from satchel.base.db import Sql
from satchel.base.names import here
from satchel.context import Context
from satchel.search import analyser, chunker
from satchel.search.keys import keys_of

Source = Literal["message", "file", "attachment", "conclusion"]
PART_CHARACTERS, MOST_PARTS = 3000, 5

COLUMNS = """
    ordinal integer, page integer, line_start integer, line_end integer, length integer,
    analyser smallint, asks boolean, keys integer[], headings text[], text text
"""
GIVEN = f"given AS (SELECT * FROM json_to_recordset(%(passages)s) given (source text, {COLUMNS}))"
OWN = [column.split()[0] for column in COLUMNS.split(",")]


def _insert(source: Source, rows: str = "given", **copied: str) -> str:
    """The end of a statement. `copied` are further columns, with values from the source `s`."""
    columns = {"kind": f"'{source}'", "created_at": "s.created_at", f"{source}_id": "s.id"}
    columns |= copied | {name: f"g.{name}" for name in OWN}
    return f"""
        added AS (
            INSERT INTO passages (workspace_id, {", ".join(columns)})
            SELECT s.workspace_id, {", ".join(columns.values())} FROM {rows} g,
                 LATERAL (SELECT * FROM {source}s s
                          WHERE public_id = g.source AND {here("s")} OFFSET 0) s
            RETURNING id, workspace_id)
        INSERT INTO unembedded (passage_id, workspace_id)
        SELECT id, workspace_id FROM added WHERE %(embed)s"""


SCOPE_COLUMNS: dict[Source, dict[str, str]] = {
    "message": {name: f"s.{name}" for name in ("session_id", "peer_id", "position")},
    "conclusion": {name: f"s.{name}" for name in ("session_id", "observer_id", "observed_id")},
}
ADD_MESSAGES = f"WITH {GIVEN}, {_insert('message', **SCOPE_COLUMNS['message'])}"
ADD_CONCLUSIONS = f"WITH {GIVEN}, {_insert('conclusion', **SCOPE_COLUMNS['conclusion'])}"
ADD_PAGES = f"WITH {GIVEN}, {_insert('attachment')}"

_FILE_KIND = "CASE WHEN starts_with(s.path, '/dreams/') THEN 'dream' ELSE 'file' END"
# A passage whose text is unchanged keeps its row, and so its vector.
REPLACE_FILE = f"""
    WITH {GIVEN},
    paired AS MATERIALIZED (
        SELECT old.id, new.*
        FROM (SELECT *, row_number() OVER (PARTITION BY text, headings ORDER BY ordinal) AS twin
              FROM given) new
        FULL JOIN (
            SELECT id, text, headings,
                   row_number() OVER (PARTITION BY text, headings ORDER BY ordinal) AS twin
            FROM passages
            WHERE file_id = (SELECT id FROM files f WHERE public_id = %(id)s AND {here("f")})) old
        USING (text, headings, twin)),
    dropped AS (
        DELETE FROM passages WHERE id = ANY(ARRAY(SELECT id FROM paired WHERE source IS NULL))),
    moved AS (
        UPDATE passages p SET ordinal = g.ordinal, line_start = g.line_start, line_end = g.line_end
        FROM paired g
        WHERE p.id = g.id AND g.source IS NOT NULL
          AND (p.ordinal, p.line_start, p.line_end) <> (g.ordinal, g.line_start, g.line_end)),
    fresh AS (SELECT * FROM paired WHERE id IS NULL ORDER BY ordinal),
    {_insert("file", "fresh", kind=_FILE_KIND, peer_id="s.peer_id", created_at="s.updated_at")}
"""

# The worker finds the copies' vectors by their digests, and embeds nothing.
COPY = """
    WITH pairs (old, new) AS ({pairs}),
    copies AS (
        SELECT (SELECT public_id FROM {source}s WHERE id = pairs.new) AS source, p.*
        FROM pairs JOIN passages p ON p.{source}_id = pairs.old),
"""

REMOVE = f"""
    DELETE FROM passages WHERE {{source}}_id = ANY(ARRAY(
        SELECT id FROM {{source}}s s WHERE public_id = ANY(%(ids)s::text[]) AND {here("s")}))
"""
REMOVE_PAGES = REMOVE.format(source="attachment") + " AND page = ANY(%(pages)s::integer[])"


def add_messages(ctx: Context, contents: Mapping[str, str]) -> list[Sql]:
    """`contents` are by public id."""
    return _write(ctx, ADD_MESSAGES, list(_whole_or_split(ctx, contents)))


def message_parts(ctx: Context, contents: Mapping[str, str]) -> Iterator[list[Sql]]:
    """The same for `db.run(more=...)`: Postgres stores each part while the next is analysed.

    End the batch with `embed_soon`.
    """
    size = max(sum(map(len, contents.values())) // MOST_PARTS, PART_CHARACTERS)
    part, characters = list[dict[str, Any]](), 0
    for row in _whole_or_split(ctx, contents):
        if characters >= size:
            yield [ctx.sql(ADD_MESSAGES, passages=Json(part), embed=True)]
            part, characters = [], 0
        part.append(row)
        characters += len(row.get("text") or contents[row["source"]])
    yield [ctx.sql(ADD_MESSAGES, passages=Json(part), embed=True)]


def add_conclusions(ctx: Context, contents: Mapping[str, str]) -> list[Sql]:
    """`contents` are by public id. To change one's content, `remove` it first."""
    return _write(ctx, ADD_CONCLUSIONS, list(_whole_or_split(ctx, contents)))


def replace_file(
    ctx: Context, file_id: str, content: str, mime_type: str, *, embed: bool = True
) -> list[Sql]:
    """Makes `content` the file's only indexed text. The batch must already hold its row's lock."""
    rows = list(_rows(ctx, file_id, chunker.split(content, mime_type)))
    return _write(ctx, REPLACE_FILE, rows, embed=embed, id=file_id)


def replace_pages(
    ctx: Context, attachment_id: str, pages: Mapping[int, str], mime_type: str = ""
) -> list[Sql]:
    """Indexes all the text of each given page, in place of what it had. Other pages stay.

    `mime_type` is that of the pages' text, which need not be the attachment's.
    """
    rows = [
        row | {"page": page}
        for page, text in pages.items()
        for row in _rows(ctx, attachment_id, chunker.split(text, mime_type))
    ]
    clear = ctx.sql(REMOVE_PAGES, ids=[attachment_id], pages=list(pages))
    return [clear, *_write(ctx, ADD_PAGES, rows)]


def copy(ctx: Context, source: Literal["message", "conclusion"], pairs: Sql) -> list[Sql]:
    """Indexes copies made within the workspace. `pairs` selects internal ids: original, copy."""
    text = COPY.format(source=source, pairs=pairs.text)
    text += _insert(source, "copies", **SCOPE_COLUMNS[source])
    return [ctx.sql(text, **pairs.params, embed=True), embed_soon(ctx)]


def remove(ctx: Context, source: Source, ids: Iterable[str]) -> Sql:
    """For a source that stays but must no longer be found."""
    return ctx.sql(REMOVE.format(source=source), ids=list(ids))


def embed_soon(ctx: Context, *, probe: bool = False) -> Sql:
    """`probe` has the worker check the model's dimensions, even if nothing waits to be embedded."""
    # Several keys, not one: writers that share a key hold each other up until they commit.
    key = "probe" if probe else str(random.randrange(32))
    return jobs.enqueue(ctx, "embed", {"probe": probe}, dedupe=key, ordering="embed")


def _write(
    ctx: Context, text: str, rows: list[dict[str, Any]], *, embed: bool = True, **params: Any
) -> list[Sql]:
    return [ctx.sql(text, passages=Json(rows), embed=embed, **params), embed_soon(ctx)]


def _whole_or_split(ctx: Context, contents: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    for source, content in contents.items():
        for row in _rows(ctx, source, chunker.split(content)):
            if row["text"] == content:
                del row["text"], row["headings"]
            yield row


def _rows(ctx: Context, source: str, passages: list[chunker.Passage]) -> Iterator[dict[str, Any]]:
    for ordinal, passage in enumerate(passages):
        keys, length = keys_of(ctx.workspace, " ".join((*passage.headings, passage.text)))
        yield {
            "source": source,
            "ordinal": ordinal,
            "line_start": passage.line_start,
            "line_end": passage.line_end,
            "length": length,
            "analyser": analyser.VERSION,
            "asks": passage.text.endswith(("?", "？", "؟")),
            "keys": keys,
            "headings": passage.headings,
            "text": passage.text,
        }
