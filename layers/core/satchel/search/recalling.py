"""Recall: one search over all that the caller may read, packed for a prompt."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from satchel.access.readable import Attached
from satchel.base.db import Sql
from satchel.base.models import Input, Model, Name, Text
from satchel.base.names import PEER, SESSION
from satchel.base.tokens import count_tokens
from satchel.context import Context
from satchel.search import analyser
from satchel.search.among import Among
from satchel.search.finding import find
from satchel.search.models import KINDS, Citation, Found, Hit, Kind

MOST = 100
NEAR_DUPLICATE = 0.85
"""The share of their terms that two passages have in common."""


class RecallRequest(Input):
    query: Text
    limit: Annotated[int, Field(ge=1, le=MOST)] | None = None
    """10 unless `tokens` is given, which then decides alone."""
    tokens: Annotated[int, Field(ge=1)] | None = None
    peer_id: Name | None = None
    session_id: Name | None = None
    kinds: Annotated[list[Kind], Field(min_length=1)] = Field(default_factory=lambda: list(KINDS))


class Recalled(Model):
    kind: Kind
    text: str
    score: float
    citation: Citation


def recall(ctx: Context, request: RecallRequest) -> Found:
    among = [
        each
        for kind in dict.fromkeys(request.kinds)
        for each in _among(ctx, kind, request.peer_id, request.session_id)
    ]
    if request.tokens is None:
        return find(ctx, request.query, among, request.limit or 10)
    found = find(ctx, request.query, among, MOST)
    return Found(pack(found.hits, request.tokens)[: request.limit], found.words_only)


def pack(hits: Sequence[Hit], tokens: int) -> list[Hit]:
    """The best hits whose texts fit, without those that repeat a better one."""
    kept: list[tuple[Hit, set[str]]] = []
    for hit in hits:
        if (cost := count_tokens(hit.text)) > tokens:
            continue
        terms = set(analyser.terms(hit.text)) or {hit.text}
        if not any(len(terms & other) >= NEAR_DUPLICATE * len(terms | other) for _, other in kept):
            kept.append((hit, terms))
            tokens -= cost
    return [hit for hit, _ in kept]


def _among(ctx: Context, kind: Kind, peer: str | None, session: str | None) -> list[Among]:
    match kind:
        case "message":
            return [Among(kind, peer=peer, session=session)]
        case "conclusion":
            return [Among(kind, observed=peer, session=session)]
        case "file":  # a file is in no session
            return [] if session and not peer else [Among(kind, peer=peer)]
    each = [
        Attached(f"carried.{name}_id = {wanted}", f"a.uploader_{name}_id = {wanted}")
        for name, given, wanted in (("session", session, SESSION), ("peer", peer, PEER))
        if given
    ]
    if not each:
        return [Among(kind)]
    where = ctx.sql(" AND ".join(one.test for one in each), peer=peer, session=session)
    return [Among(kind, where=where, placed=Sql(each[0].rows, where.params))]
