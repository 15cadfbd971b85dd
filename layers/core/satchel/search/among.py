"""Which passages a search is among, as SQL on the row `p` of `passages` or of `vectors`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from satchel.access import readable
from satchel.access.scope import Scope
from satchel.base import names
from satchel.base.db import Sql
from satchel.context import Context
from satchel.search.models import Indexed

SOURCES = {
    "message": ("messages m", "m.id = p.message_id"),
    "file": ("files f", "f.id = p.file_id"),
    "dream": ("files f", "f.id = p.file_id"),
    "attachment": ("attachments a", "a.id = p.attachment_id"),
    "conclusion": ("conclusions c", "c.id = p.conclusion_id"),
}
NAMED = ("session", "peer", "observer", "observed")
CURRENT = f"""p.conclusion_id NOT IN (
    SELECT id FROM conclusions
    WHERE workspace_id = {names.WORKSPACE} AND superseded_by IS NOT NULL)"""


@dataclass(frozen=True, slots=True)
class Among:
    """The passages of one kind that the caller may read, narrowed by name and by a condition."""

    kind: Indexed
    session: str | None = None
    """Of a message or conclusion."""
    peer: str | None = None
    """A message's author, or a file's owner."""
    observer: str | None = None
    observed: str | None = None
    where: Sql | None = None
    """On the source's row: `m`, `f`, `a` or `c`. One that needs only the columns that `p` repeats
    should use `p`, which saves a lookup for each passage. An attachment's may use only `a`."""
    placed: Sql | None = None
    """What an index can find of all that `where` wants, so that the rest of the workspace is not
    read: a condition on the `session_id` or `peer_id` of `p`, or else `Attached.rows`."""


@dataclass(frozen=True, slots=True)
class Part:
    """One kind's share of a search."""

    kind: Indexed
    test: str
    bound: str
    """Holds for all passages that pass `test` and for few others, and is quicker to count."""
    narrowed: bool
    """Only some passages of its kind are wanted."""
    placed: str
    """As in `Among`, but for attachments a SELECT of exactly those that pass `test`."""
    lookups: tuple[tuple[str, str], ...]
    """Ids that the texts need, each with the SQL that finds it."""

    def rows(self, table: str, condition: str) -> str:
        """From FROM through WHERE, reaching `p` by its best index. It takes `test` or `bound`."""
        if self.kind == "attachment" and self.placed:
            own = f"SELECT * FROM {table} WHERE attachment_id = a.id OFFSET 0"
            return f"FROM ({self.placed} OFFSET 0) a, LATERAL ({own}) p WHERE true"
        return f"FROM {table} p WHERE {self.placed or 'true'} AND {condition}"


@dataclass(frozen=True, slots=True)
class Within:
    """All the kinds of one search.

    Names are looked up once, by the survey. Setting up the same subqueries for each place where
    a later statement tests a passage would take longer than the tests.
    """

    parts: tuple[Part, ...]
    params: dict[str, Any]
    owner: str | None
    """The peer whose files are wanted, if they are those of only one."""

    @classmethod
    def of(cls, ctx: Context, among: Sequence[Among]) -> "Within":
        params = dict(ctx.sql("").params)
        parts = []
        for n, each in enumerate(among):
            named = {name: value for name in NAMED if (value := getattr(each, name))}
            params |= {f"among{n}_{name}": value for name, value in named.items()}
            where = _apart(each.where, f"among{n}_own_", params)
            placed = _apart(each.placed, f"among{n}_placed_", params)
            parts.append(_part(ctx.scope, n, each.kind, (*named,), where, placed))
        owners = {each.peer or ctx.scope.peer for each in among if each.kind in ("file", "dream")}
        return cls((*parts,), params, owners.pop() if len(owners) == 1 else None)

    def only(self, kinds: Sequence[str], **looked_up: Any) -> "Within":
        kept = (part for part in self.parts if part.kind in kinds)
        if looked_up.get("deleted_sessions") == looked_up.get("deleted_peers") == "{}":
            kept = (_with_nothing_deleted(part) for part in kept)
        return Within((*kept,), self.params | looked_up, self.owner)

    @property
    def kinds(self) -> list[Indexed]:
        return [part.kind for part in self.parts]

    @property
    def narrowed(self) -> bool:
        return any(part.narrowed for part in self.parts)

    @property
    def test(self) -> str:
        """For rows that something else has found."""
        return f"({' OR '.join(part.test for part in self.parts)})"

    def scan(self, table: str, also: str = "true") -> str:
        """A row source, `p`, that reaches each kind through its best index."""
        each = (f"SELECT p.* {part.rows(table, part.test)} AND {also}" for part in self.parts)
        return f"({' UNION ALL '.join(each)}) p"

    def sql(self, text: str, *, binary: bool = False, **params: Any) -> Sql:
        return Sql(text, self.params | params, binary=binary)


def placeholder(lookup: str) -> str:
    return f"%({lookup})s::bigint{'[]' * lookup.startswith('deleted')}"


IN_WORKSPACE = f"p.workspace_id = {placeholder('workspace_id')}"
NOT_DELETED = re.compile(r"\(p\.\w+ = ANY\(%\(deleted_\w+\)s::bigint\[\]\)\) IS NOT TRUE")
# The index of a pair of peers starts with the observer.
OBSERVERS = """p.observer_id = ANY(ARRAY(
    SELECT observer_id FROM conclusion_counts WHERE observed_id = {}))"""
ATTACHMENTS = f"SELECT a.id FROM {{}} WHERE a.workspace_id = {placeholder('workspace_id')} AND {{}}"


def _apart(given: Sql | None, prefix: str, params: dict[str, Any]) -> str:
    """Its text, with its parameters added to `params` under names that no other part has."""
    if given is None:
        return ""
    text = given.text
    for name, value in given.params.items():
        text, params[prefix + name] = text.replace(f"%({name})", f"%({prefix}{name})"), value
    return text


@lru_cache(maxsize=256)
def _part(
    scope: Scope, n: int, kind: Indexed, named: tuple[str, ...], where: str, placed: str
) -> Part:
    lookups = {f"deleted_{table}": readable.deleted(table) for table in ("sessions", "peers")}
    for name in named:
        lookup = names.session_id if name == "session" else names.peer_id
        lookups[f"among{n}_{name}_id"] = lookup(f"among{n}_{name}")
    lookups["workspace_id"] = names.WORKSPACE
    ids = {name: placeholder(f"among{n}_{name}_id") for name in named}
    by_index = _by_index(kind, ids, bool(placed) or (scope.narrow and kind == "message"))
    wanted = f"({where or 'true'})"
    if kind == "attachment":
        wanted = f"{readable.attachments(scope)} AND {wanted}"
        if placed or scope.narrow:
            placed = ATTACHMENTS.format(placed or readable.attached(scope).rows, wanted)
    if re.search(rf"\b{SOURCES[kind][0][-1]}\.", wanted):
        wanted = _on_source(kind, wanted)
    test = f"({by_index} AND {_readable(scope, kind)} AND {wanted})"
    for name, text in lookups.items():
        test, placed = (each.replace(text, placeholder(name)) for each in (test, placed))
    filtered = bool(scope.narrow or where)
    bound = test if filtered else by_index
    return Part(kind, test, bound, filtered or bool(named), placed, (*lookups.items(),))


@lru_cache(maxsize=256)
def _with_nothing_deleted(part: Part) -> Part:
    """As is nearly always so. A scan would otherwise make those tests for each row."""
    return replace(part, test=NOT_DELETED.sub("true", part.test))


def _by_index(kind: Indexed, ids: dict[str, str], placed: bool) -> str:
    """Its kind, its workspace and its `ids`. `placed`: something else names sessions or authors.

    Given the choice, the planner would read the far larger index of workspaces and kinds. So where
    another index serves, the kind is tested in a way that this one cannot answer.
    """
    tests = [f"p.{name}_id = {id}" for name, id in ids.items()]
    if "observer" in ids:
        return " AND ".join(tests)
    if "observed" in ids:
        return " AND ".join([*tests, OBSERVERS.format(ids["observed"])])
    tests = tests or [IN_WORKSPACE.replace(" =", " + 0 =") if placed else IN_WORKSPACE]
    by_position = kind == "message" and (placed or "session" in ids)
    return " AND ".join([*tests, "p.position IS NOT NULL" if by_position else f"p.kind = '{kind}'"])


def _readable(scope: Scope, kind: Indexed) -> str:
    match kind:
        case "message":
            return readable.messages(scope, "p")
        case "file" | "dream":
            return readable.files(scope, "p")
        case "attachment":
            return "true"  # it takes the attachment's row, and so goes with the caller's condition
        case "conclusion":
            return f"{readable.conclusions(scope, 'p')} AND {CURRENT}"


def _on_source(kind: Indexed, condition: str) -> str:
    """OFFSET keeps it a lookup for each passage, whatever the planner believes of the tables."""
    table, join = SOURCES[kind]
    return f"EXISTS (SELECT FROM {table} WHERE {join} AND ({condition}) OFFSET 0)"
