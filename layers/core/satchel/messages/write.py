"""Writing messages. A batch and all the work that it causes go out in one round trip."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from psycopg.types.json import Jsonb

from satchel import search
from satchel.attachments import carrying
from satchel.attachments.models import Record
from satchel.base.db import Sql
from satchel.base.ids import new_id
from satchel.base.models import require_reply_fits
from satchel.base.names import SESSION, WORKSPACE
from satchel.base.tokens import count_tokens
from satchel.context import Context
from satchel.messages import read, triggers
from satchel.messages.models import Message, MessageChanges, NewMessage
from satchel.store import ensure

NEEDS = (*carrying.NEEDS, *search.INDEX_NEEDS, triggers.RINGS)
SERVER_FIELDS_BYTES = 220
AT_A_TIME = 25
"""Postgres stores this many while the tokens of the next are counted."""

# The session's row is locked until the commit, so batches never interleave. The lock on the
# authors makes the deletion of one wait, and then count these messages with its others. All of a
# batch's authors join at its first message. Counting them locks them before the session, which is
# the order that a deletion takes.
APPEND = f"""
    WITH given AS (
        SELECT * FROM jsonb_to_recordset(%(messages)s) AS given (
            n integer, id text, peer_id text, content text, metadata jsonb, token_count integer,
            created_at timestamptz)),
    authors AS (
        SELECT author.* FROM jsonb_array_elements_text(%(authors)s) wanted, LATERAL (
            SELECT id, name FROM peers WHERE workspace_id = {WORKSPACE} AND name = wanted
            FOR KEY SHARE) author),
    s AS (
        UPDATE sessions SET positions = positions + %(count)s,
                            live_messages = live_messages + %(count)s
        WHERE id = {SESSION} AND name IS NOT NULL AND (SELECT count(*) FROM authors) > 0
        RETURNING id, workspace_id, positions - %(count)s AS first),
    joined AS (
        INSERT INTO members (session_id, peer_id, spans)
        SELECT s.id, authors.id, int4multirange(int4range(s.first, NULL)) FROM s, authors
        WHERE NOT EXISTS (
            SELECT FROM members WHERE session_id = s.id AND peer_id = authors.id AND active
            OFFSET 0)
        ON CONFLICT (session_id, peer_id) DO UPDATE
        SET spans = members.spans + excluded.spans, observe_others = NULL, joined_at = now()
        WHERE NOT members.active),
    added AS (
        INSERT INTO messages (public_id, workspace_id, session_id, peer_id, position, token_count,
                              created_at, content, metadata)
        SELECT given.id, s.workspace_id, s.id, authors.id, s.first + n, token_count,
               coalesce(given.created_at, now()), content, given.metadata
        FROM s, given JOIN authors ON authors.name = given.peer_id ORDER BY n
        RETURNING 1)
    SELECT now(), CASE WHEN count(*) < %(count)s THEN try_again() END FROM added
"""

UPDATE = f"""
    UPDATE messages m SET metadata = %(metadata)s WHERE {read.NAMED}
"""


def create(ctx: Context, session: str, messages: Sequence[NewMessage]) -> list[Message]:
    """Creates the session and the authors if they are missing, and joins the authors to it."""
    carried = carrying.resolve(ctx, [message.attachments or () for message in messages])
    return append(ctx, session, messages, carried)


def append(
    ctx: Context,
    session: str,
    messages: Sequence[NewMessage],
    carried: Sequence[list[Record]],
    *,
    document: str | None = None,
    before: Iterable[Sql] = (),
    after: Iterable[Sql] = (),
) -> list[Message]:
    """Commits the messages, with `before` and `after`, which are read while Postgres works.

    `carried` holds each message's attachments. `document` is the attachment whose text the
    messages are, so that its words are not taken for their author's.
    """
    ids = [new_id() for _ in messages]
    rows: list[dict[str, Any]] = [
        {
            "n": n % AT_A_TIME,
            "id": ids[n],
            "peer_id": message.peer_id,
            "content": message.content,
            "metadata": message.metadata,
            "created_at": message.created_at,
        }
        for n, message in enumerate(messages)
    ]
    each = SERVER_FIELDS_BYTES + len(session) + len(ctx.workspace)
    require_reply_fits([rows, carried], spare=each * len(rows))
    authors = [*{message.peer_id for message in messages}]
    opening = [
        *ctx.once(*ids),
        ensure.workspace(ctx),
        ensure.session(ctx, session),
        ensure.peers(ctx, authors),
    ]
    earlier: list[Sql] = []

    def caused() -> list[Sql]:
        appended = [
            triggers.Appended(
                row["id"], m.peer_id, row["token_count"], m.configuration, bool(records), document
            )
            for row, m, records in zip(rows, messages, carried, strict=True)
        ]
        return [*carrying.link(ctx, ids, carried), triggers.after_append(ctx, session, appended)]

    def parts() -> Iterator[Sequence[Sql]]:
        earlier.extend(before)
        yield earlier
        for start in range(0, len(rows), AT_A_TIME):
            some = rows[start : start + AT_A_TIME]
            for row in some:
                row["token_count"] = count_tokens(row["content"])
            given = {"messages": Jsonb(some), "count": len(some), "authors": Jsonb(authors)}
            yield [ctx.sql(APPEND, session=session, **given)]
            if some[-1] is rows[-1]:
                yield caused()
            yield from search.message_parts(ctx, {row["id"]: row["content"] for row in some})
        yield [search.embed_soon(ctx), *after]

    now = ctx.db.run(*opening, more=parts())[len(opening) + len(earlier)][0]["now"]
    place = {"session_id": session, "workspace_id": ctx.workspace}
    for row, records in zip(rows, carried, strict=True):
        row |= place | {"created_at": row["created_at"] or now}
        if records:
            row["attachments"] = records
            row["token_count"] += sum(record.token_count for record in records)
    return [Message.model_validate(row) for row in rows]


def update(ctx: Context, session: str, message_id: str, changes: MessageChanges) -> Message:
    write = ctx.sql(UPDATE, session=session, id=message_id, metadata=changes.metadata)
    return read.get(ctx, session, message_id, after=[] if changes.metadata is None else [write])
