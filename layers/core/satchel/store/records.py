"""What workspaces, peers and sessions have in common: one row with metadata and configuration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from satchel.base.connect import Row
from satchel.base.db import Sql
from satchel.base.errors import NotFound
from satchel.base.names import WORKSPACE
from satchel.context import Context
from satchel.listing.filters import Column, Fields, compile_filters
from satchel.listing.pages import ListBody, Page, PageQuery, paged
from satchel.store.configuration import as_set
from satchel.store.models import Changes, Peer, PeerChanges, Session, Workspace

T = TypeVar("T", bound=Workspace)

COLUMNS = """
    r.name AS id, r.uid, r.metadata, r.configuration, r.created_at,
    %(workspace)s::text AS workspace_id
"""
FIELDS = {
    "id": Column("r.name"),
    "created_at": Column("r.created_at", "time"),
    "metadata": Column("r.metadata", "metadata"),
}
WORKSPACE_FIELD = {"workspace_id": Column("%(workspace)s::text")}
SCOPE_PREFIX = "scope."
"""A scope is stored as a peer, under a name that no user can choose."""
IMPORT_PREFIX = "import."
"""A workspace has such a name, which no route takes or lists, until all of it is imported."""


def is_scope(row: str) -> str:
    return f"starts_with({row}.name, '{SCOPE_PREFIX}')"


@dataclass(frozen=True)
class Records(Generic[T]):
    noun: str
    model: type[T]
    within: str
    """Which rows the context's workspace has."""
    fields: Fields
    merges_configuration: bool

    def select(self, ctx: Context, name: str) -> Sql:
        return ctx.sql(f"SELECT {COLUMNS} FROM {self.noun}s r WHERE {self._named}", name=name)

    def get(self, ctx: Context, name: str) -> T:
        return self.after(ctx, name)

    def after(self, ctx: Context, name: str, *writes: Sql) -> T:
        """The record once `writes` have run."""
        return self._found(name, ctx.db.rows(*writes, self.select(ctx, name)))

    def put(
        self, ctx: Context, name: str, create: Callable[[], list[Sql]], changes: Sequence[Sql] = ()
    ) -> tuple[T, bool]:
        """The record, and whether the last of `create`'s statements made it. Most calls get one."""
        if not changes and not ctx.idempotency and (row := ctx.db.first(self.select(ctx, name))):
            return self.model(**row), False
        creates = [*ctx.once(), *create()]
        *written, found = ctx.db.run(*creates, *changes, self.select(ctx, name))
        return self._found(name, found), bool(written[len(creates) - 1])

    def require(self, ctx: Context, name: str) -> Sql:
        """A statement that stops its batch with a 404 unless the record exists."""
        text = f"""
            SELECT refuse(404, '{self.noun}_not_found',
                          'There is no {self.noun} ' || %(name)s || '.')
            WHERE NOT EXISTS (SELECT FROM {self.noun}s r WHERE {self._named})"""
        return ctx.sql(text, name=name)

    def change(self, ctx: Context, name: str, changes: Changes | PeerChanges) -> list[Sql]:
        """Metadata is replaced whole. A configuration is too, or else section by section."""
        if changes.metadata is None and changes.configuration is None:
            return []
        kept = "r.configuration || " if self.merges_configuration else ""
        text = f"""
            UPDATE {self.noun}s r SET
                metadata = coalesce(%(metadata)s::jsonb, r.metadata),
                configuration = coalesce({kept}%(configuration)s::jsonb, r.configuration)
            WHERE {self._named}"""
        configuration = as_set(changes.configuration)
        return [ctx.sql(text, name=name, metadata=changes.metadata, configuration=configuration)]

    def page(
        self,
        ctx: Context,
        query: PageQuery,
        body: ListBody,
        only: Sequence[Sql] = (),
        since: str = "r.created_at",
    ) -> Page[T]:
        """`only` holds further conditions on the row `r`, and `since` is the time to sort by."""
        conditions = [compile_filters(body.filters, self.fields), *only]
        where = " AND ".join(condition.text for condition in conditions)
        source = ctx.sql(
            f"FROM {self.noun}s r WHERE {self.within} AND r.name IS NOT NULL AND {where}",
            **{name: value for each in conditions for name, value in each.params.items()},
        )
        return paged(ctx, self.model, query, select=COLUMNS, source=source, order=(since, "r.id"))

    def _found(self, name: str, rows: list[Row]) -> T:
        if not rows:
            raise NotFound(f"There is no {self.noun} {name}.", code=f"{self.noun}_not_found")
        return self.model(**rows[0])

    @property
    def _named(self) -> str:
        return f"{self.within} AND r.name = %(name)s"


_IN_WORKSPACE = f"r.workspace_id = {WORKSPACE}"
_WHOLE = f"NOT starts_with(r.name, '{IMPORT_PREFIX}')"
_ACTIVE = {"is_active": Column("true", "boolean")}

WORKSPACES = Records("workspace", Workspace, _WHOLE, FIELDS, True)
PEERS = Records("peer", Peer, _IN_WORKSPACE, FIELDS | WORKSPACE_FIELD, False)
SESSIONS = Records("session", Session, _IN_WORKSPACE, FIELDS | WORKSPACE_FIELD | _ACTIVE, True)
