"""Statements that add, reinforce and supersede conclusions. They go in the caller's batch,
and its function declares `search.INDEX_NEEDS`.

Peers, sessions, messages and attachments are named by internal id, so that late work cannot land
on a namesake. Conclusions are named by public id, so that one batch can build on its own.
"""

import hashlib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from psycopg.types.json import Jsonb

from satchel import search
from satchel.access import readable
from satchel.base.db import Sql
from satchel.base.ids import new_id
from satchel.base.names import WORKSPACE, here
from satchel.conclusions.erase import lock
from satchel.conclusions.models import Level
from satchel.context import Context
from satchel.store.records import is_scope

SOURCE_DELETED = "source_deleted"
"""The code of the `Conflict` that stops a batch which names something deleted. Read again."""
ADDED = 2


@dataclass(frozen=True)
class Sources:
    messages: Sequence[int] = ()
    attachments: Sequence[int] = ()
    premises: Sequence[str] = ()


@dataclass(frozen=True)
class Draft:
    content: str
    observer_id: int
    observed_id: int
    session_id: int | None = None
    level: Level = "explicit"
    sources: Sources = Sources()
    created_at: datetime | None = None
    times_derived: int = 1
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Reinforcement:
    """The conclusion `id` was drawn once more. `content`, if given, is a richer wording."""

    id: str
    sources: Sources = Sources()
    content: str | None = None


DRAFTS = """jsonb_to_recordset(%(drafts)s) AS given (
    n integer, id text, content text, hash text, observer_id bigint,
    observed_id bigint, session_id bigint, level text, created_at timestamptz,
    times_derived integer)"""
BURIED = """EXISTS (
    SELECT FROM conclusion_tombstones t
    WHERE (t.observer_id, t.observed_id, t.content_hash)
        = (given.observer_id, given.observed_id, decode(given.hash, 'hex')))"""

LEFT_ITS_SCOPE = f"""EXISTS (
    SELECT FROM members m JOIN peers p ON p.id = m.peer_id
    WHERE (m.session_id, m.peer_id) = (given.session_id, given.observer_id)
      AND NOT m.active AND {is_scope("p")})"""


def _named(public_id: str) -> str:
    """A probe for each row, even in a plan that was made while the table was tiny."""
    return f"""LATERAL (
        SELECT id FROM conclusions c WHERE public_id = {public_id} AND {here("c")} OFFSET 0)"""


def _all_held(table: str, column: str, kind: str, live: str) -> str:
    return f"""cardinality(%({table})s::{kind}[]) = (SELECT count(*) FROM (
        SELECT FROM {table} r WHERE r.{column} = ANY(%({table})s::{kind}[])
          AND {here("r")} AND {live} FOR KEY SHARE) held)"""


_LIVE_MESSAGE = " AND ".join(
    [readable.not_deleted("r.session_id", "sessions"), readable.not_deleted("r.peer_id", "peers")]
)
HOLD = f"""
    SELECT refuse(409, '{SOURCE_DELETED}', 'Something that a conclusion rests on was deleted.')
    WHERE NOT ({_all_held("peers", "id", "bigint", "r.name IS NOT NULL")}
        AND {_all_held("sessions", "id", "bigint", "r.name IS NOT NULL")}
        AND {_all_held("messages", "id", "bigint", _LIVE_MESSAGE)}
        AND {_all_held("attachments", "id", "bigint", "NOT r.deleted")}
        AND {_all_held("conclusions", "public_id", "text", "true")})
"""

INSERT = f"""
    INSERT INTO conclusions (public_id, workspace_id, observer_id, observed_id, session_id, level,
                             content, content_hash, created_at, times_derived)
    SELECT id, {WORKSPACE}, observer_id, observed_id, session_id, level, content,
           decode(hash, 'hex'), coalesce(created_at, now()), times_derived
    FROM {DRAFTS} WHERE {{wanted}} ORDER BY n
    RETURNING public_id AS id, created_at
"""

# A premise of the same batch is missing if it was left out for its tombstone.
LINK = f"""
    INSERT INTO conclusion_sources (conclusion_id, message_id, attachment_id, premise_id)
    SELECT c.id, given.message, given.attachment, premise.id
    FROM jsonb_to_recordset(%(links)s)
        AS given (id text, message bigint, attachment bigint, premise text)
    JOIN {_named("given.id")} c ON true
    LEFT JOIN {_named("given.premise")} premise ON true
    WHERE CASE WHEN given.premise IS NULL OR premise.id IS NOT NULL THEN true
          ELSE refuse(409, '{SOURCE_DELETED}', 'A premise was deleted.') END
    ON CONFLICT DO NOTHING
"""

NOTE_SESSIONS = f"""
    UPDATE conclusions c SET repeated_in = (
        SELECT array_agg(DISTINCT m.session_id)
        FROM conclusion_sources s JOIN messages m ON m.id = s.message_id
        WHERE s.conclusion_id = c.id AND m.session_id IS DISTINCT FROM c.session_id)
    WHERE c.public_id = ANY(%(ids)s::text[]) AND {here("c")}
"""

REINFORCE = f"""
    UPDATE conclusions c SET times_derived = c.times_derived + given.times,
        content = coalesce(given.content, c.content),
        content_hash = coalesce(decode(given.hash, 'hex'), c.content_hash)
    FROM jsonb_to_recordset(%(changes)s)
        AS given (id text, times integer, content text, hash text)
    WHERE c.public_id = given.id AND {here("c")}
"""

SUPERSEDE = f"""
    UPDATE conclusions c SET superseded_by = newer.id
    FROM jsonb_each_text(%(replacements)s) given
    JOIN conclusions newer ON newer.public_id = given.value AND newer.superseded_by IS NULL
    WHERE c.public_id = given.key AND {here("c")} AND c.id <> newer.id
      AND (c.observer_id, c.observed_id) = (newer.observer_id, newer.observed_id)
      AND c.superseded_by IS NULL AND NOT %(replacements)s ? given.value
"""

KNOWN = f"""
    SELECT given.id, {BURIED} AS deleted, (
        SELECT c.public_id FROM conclusions c
        WHERE (c.observer_id, c.observed_id, c.content_hash, c.level)
            = (given.observer_id, given.observed_id, decode(given.hash, 'hex'), given.level)
          AND c.superseded_by IS NULL AND {readable.not_deleted("c.session_id", "sessions")}
        ORDER BY c.id LIMIT 1) AS twin
    FROM {DRAFTS}
"""


def content_hash(content: str) -> str:
    """The same for texts that differ only in case, spacing or closing punctuation."""
    folded = unicodedata.normalize("NFKC", content).casefold()
    words = [word.strip(".,;:!?。、\"'“”‘’") for word in folded.split()]
    return hashlib.sha256(" ".join(filter(None, words)).encode()).hexdigest()


def known(ctx: Context, drafts: Sequence[Draft]) -> Sql:
    """For each draft: its `id`, whether a user `deleted` those words, and their current `twin`."""
    return ctx.sql(KNOWN, drafts=_rows(drafts))


def add(ctx: Context, drafts: Sequence[Draft]) -> list[Sql]:
    """A draft that a user has deleted before is left out."""
    return [*insert(ctx, drafts), *index(ctx, drafts)] if drafts else []


def insert(ctx: Context, drafts: Sequence[Draft], *, by_user: bool = False) -> list[Sql]:
    """The first half of `add`. A user may add again what was deleted.

    The statement at `ADDED` gives the `id` and `created_at` of those that were added.
    """
    sources = [(draft.id, draft.sources) for draft in drafts]
    wanted = "true" if by_user else f"NOT ({BURIED} OR {LEFT_ITS_SCOPE})"
    added = ctx.sql(INSERT.format(wanted=wanted), drafts=_rows(drafts))
    return [*_hold(ctx, sources, drafts), added, *_link(ctx, sources)]


def index(ctx: Context, drafts: Sequence[Draft]) -> Iterator[Sql]:
    """The second half. It analyses the words only once it is read."""
    yield from search.add_conclusions(ctx, {draft.id: draft.content for draft in drafts})


def reinforce(ctx: Context, repeats: Sequence[Reinforcement]) -> list[Sql]:
    """Raises `times_derived` and adds the sources. One that was deleted meanwhile stays deleted."""
    if not repeats:
        return []
    changes: dict[str, dict[str, Any]] = {}
    for repeat in repeats:
        change = changes.setdefault(repeat.id, {"id": repeat.id, "times": 0})
        change["times"] += 1
        change |= _wording(repeat.content) if repeat.content else {}
    sources = [(repeat.id, repeat.sources) for repeat in repeats]
    update = ctx.sql(REINFORCE, changes=Jsonb(list(changes.values())))
    noted = ctx.sql(NOTE_SESSIONS, ids=list(changes))
    writes = [*_hold(ctx, sources), update, *_link(ctx, sources), noted]
    if reworded := {repeat.id: repeat.content for repeat in repeats if repeat.content}:
        writes += [
            search.remove(ctx, "conclusion", reworded),
            *search.add_conclusions(ctx, reworded),
        ]
    return writes


def supersede(ctx: Context, replacements: Mapping[str, str]) -> list[Sql]:
    """Maps older ids to newer ones of the same pair. Put it after the `add` of the newer.

    An older one stays current unless its replacement exists and is current itself.
    """
    if not replacements:
        return []
    return [lock(ctx, shared=True), ctx.sql(SUPERSEDE, replacements=dict(replacements))]


def _wording(content: str) -> dict[str, Any]:
    return {"content": content, "hash": content_hash(content)}


def _rows(drafts: Sequence[Draft]) -> Jsonb:
    return Jsonb(
        [vars(d) | _wording(d.content) | {"n": n, "sources": None} for n, d in enumerate(drafts)]
    )


def _hold(
    ctx: Context, sources: Sequence[tuple[str, Sources]], drafts: Sequence[Draft] = ()
) -> list[Sql]:
    premises = {premise for _, each in sources for premise in each.premises}
    held: dict[str, set[Any]] = {
        "peers": {peer for d in drafts for peer in (d.observer_id, d.observed_id)},
        "sessions": {d.session_id for d in drafts if d.session_id is not None},
        "messages": {message for _, each in sources for message in each.messages},
        "attachments": {attachment for _, each in sources for attachment in each.attachments},
        "conclusions": premises - {d.id for d in drafts},
    }
    params = {table: list(ids) for table, ids in held.items()}
    return [lock(ctx, shared=True), ctx.sql(HOLD, **params)]


def _link(ctx: Context, sources: Sequence[tuple[str, Sources]]) -> list[Sql]:
    links = [
        {"id": id, kind: source}
        for id, each in sources
        for kind, ids in zip(("message", "attachment", "premise"), vars(each).values(), strict=True)
        for source in ids
    ]
    return [ctx.sql(LINK, links=Jsonb(links))] if links else []
