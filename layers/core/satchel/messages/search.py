"""Honcho's message search. A message is found by its own text, or by an attachment's."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

from pydantic import Field

from satchel.access import readable
from satchel.base import names
from satchel.base.db import Sql
from satchel.base.errors import Invalid
from satchel.base.models import Input, Name, Text
from satchel.base.names import WORKSPACE
from satchel.context import Context
from satchel.listing.filters import Compiler, Fields, cleaned, compile_filters
from satchel.messages import read
from satchel.messages.models import Message
from satchel.search import Among, ranking
from satchel.search.survey import PLAN, integers

PLACING = ("session_id", "peer_id", "peer_perspective")
MOST_PLACING = 4
MEMBERSHIP = f"""
    FROM members WHERE peer_id = (
        SELECT id FROM peers WHERE workspace_id = {WORKSPACE} AND name = {{name}})
"""
IN_SCOPE = "{row}.session_id = ANY(ARRAY(SELECT session_id " + MEMBERSHIP + " AND active))"
WAS_MEMBER = (
    "{row}.session_id = ANY(ARRAY(SELECT session_id "
    + MEMBERSHIP
    + ")) AND EXISTS (SELECT "
    + MEMBERSHIP
    + " AND session_id = {row}.session_id AND spans @> {row}.position OFFSET 0)"
)
REQUIRE_SCOPE = f"""
    SELECT refuse(404, 'scope_not_found', 'There is no scope ' || %(scope)s || '.')
    WHERE NOT EXISTS (
        SELECT FROM peers WHERE workspace_id = {WORKSPACE} AND name = 'scope.' || %(scope)s)
"""
CARRIERS = """
    FROM (SELECT * FROM message_attachments WHERE attachment_id = {attachment} OFFSET 0) carried,
         LATERAL (SELECT * FROM messages WHERE id = carried.message_id OFFSET 0) m
    WHERE {where}
"""
# A `source` is four times the id of a message, or that of an attachment plus two.
RANKED = "unnest(%(sources)s::bigint[]) WITH ORDINALITY ranked (source, rank)"
OWN = f"SELECT source / 4, rank FROM {RANKED} WHERE mod(source, 4) = 0"
OWN_OR_CARRYING = f"""
    SELECT id, min(rank) AS rank FROM (
        {OWN} UNION ALL
        SELECT id, rank FROM {RANKED}, LATERAL (SELECT m.id {{}}) _ WHERE mod(source, 4) <> 0
    ) found (id, rank) GROUP BY id ORDER BY rank, id DESC LIMIT %(limit)s
"""
FOUND = f"""
    SELECT {read.COLUMNS} FROM ({{found}}) found (id, rank),
    LATERAL (SELECT * FROM messages WHERE id = found.id OFFSET 0) m
    WHERE {{still_readable}} ORDER BY rank, m.id DESC
"""


class MessageSearch(Input):
    query: Text
    filters: dict[str, Any] = Field(default_factory=dict)
    limit: Annotated[int, Field(ge=1, le=100)] = 10


class WorkspaceSearch(MessageSearch):
    scope: Name | None = None


def search(
    ctx: Context,
    asked: MessageSearch,
    *,
    session: str | None = None,
    peer: str | None = None,
    scope: str | None = None,
) -> tuple[list[Message], bool]:
    """The messages, best first, and whether they were found by words alone."""
    if scope:
        if "session_id" in asked.filters:
            raise Invalid("Give either `scope` or a `session_id` filter, not both.")
        ctx.db.guards.append(ctx.sql(REQUIRE_SCOPE, scope=scope))
    named = {key: name for key, name in (("session_id", session), ("peer_id", peer)) if name}
    own = _condition("p", asked.filters, scope) if asked.filters or scope else None
    carrier = _condition("m", asked.filters, scope, **named)
    where = f"{readable.messages(ctx.scope, 'm')} AND {carrier.text}"
    carriers = CARRIERS.format(attachment="a.id", where=where)
    placing = {"AND": [*_placing(cleaned(asked.filters))][:MOST_PLACING]} if own else {}
    link = _placed("carried", placing, scope, **named)
    among = [
        Among("message", session, peer, where=own, placed=own and _placed("p", placing, scope)),
        Among(
            "attachment",
            where=Sql(f"EXISTS (SELECT {carriers} OFFSET 0)", carrier.params),
            placed=link and Sql(readable.Attached(link.text).rows, link.params),
        ),
    ]
    ranked = ranking.rank(ctx, asked.query, among, asked.limit, per_source=True)
    if not (sources := [passage.source for passage in ranked.passages]):
        return [], ranked.words_only
    found = OWN
    if any(source % 4 for source in sources):
        found = OWN_OR_CARRYING.format(CARRIERS.format(attachment="source / 4", where=where))
    text = FOUND.format(found=found, still_readable=readable.messages(ctx.scope, "m"))
    params = {**carrier.params, "sources": integers(sources), "limit": asked.limit}
    rows = ctx.db.rows(PLAN, ctx.sql(text, **params))
    return [Message(**row) for row in rows], ranked.words_only


def _placing(filters: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """What a valid filter requires of a message's session or author, whatever else it says."""
    yield from ({key: value} for key, value in filters.items() if key in PLACING)
    for part in filters.get("AND", ()):
        yield from _placing(part)


def _placed(row: str, placing: dict[str, Any], scope: str | None, **named: str) -> Sql | None:
    condition = _condition(row, placing, scope, **named)
    return condition if f"{row}." in condition.text else None


@cache
def _fields(row: str) -> Fields:
    """`row` is the alias that has the session, the author and the position."""

    def perspective(compiler: Compiler, peer: Any) -> str:
        if not isinstance(peer, str):
            raise Invalid("`peer_perspective` takes a peer's id.", code="invalid_filter")
        return f"({WAS_MEMBER.format(row=row, name=compiler.param(peer, 'text'))})"

    return {
        **read.FIELDS,
        "session_id": replace(read.FIELDS["session_id"], sql=f"{row}.session_id"),
        "peer_id": replace(read.FIELDS["peer_id"], sql=f"{row}.peer_id"),
        "peer_perspective": perspective,
    }


def _condition(row: str, filters: dict[str, Any], scope: str | None, **named: str) -> Sql:
    compiled = compile_filters(filters, _fields(row))
    parts, params = [compiled.text], dict(compiled.params) | named
    for column in named:
        lookup = names.session_id if column == "session_id" else names.peer_id
        parts.append(f"{row}.{column} = {lookup(column)}")
    if scope:
        parts.append(IN_SCOPE.format(row=row, name="%(scope_name)s"))
        params["scope_name"] = f"scope.{scope}"
    return Sql(" AND ".join(parts), params)
