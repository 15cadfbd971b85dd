"""Turns a request's `session_id`, `filters` and `scope` into a point of view."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from satchel.access.scope import session_guards
from satchel.base.db import Sql
from satchel.base.errors import Invalid
from satchel.base.models import Input, Name
from satchel.base.names import id_of, ids, peer_id
from satchel.context import Context
from satchel.store.models import MAX_SCOPES, ScopeName
from satchel.store.records import SCOPE_PREFIX

MAX_SESSIONS = 1000
SessionNames = Annotated[list[Name], Field(max_length=MAX_SESSIONS)]

REQUIRE_SCOPES = f"""
    SELECT refuse(404, 'scope_not_found', 'There is no scope ' || wanted || '.')
    FROM unnest(%(scopes)s::text[]) wanted
    WHERE {id_of("peers", f"'{SCOPE_PREFIX}' || wanted")} IS NULL
"""
NAMED_SESSIONS = ids("sessions", "view_sessions")
SESSIONS_OF_SCOPES = f"""ARRAY(
    SELECT session_id FROM members WHERE peer_id = ANY({ids("peers", "view_scopes")}) AND active)"""


class Narrowing(Input):
    """The fields that representation and chat share."""

    session_id: Name | None = None
    filters: dict[str, Any] | None = None
    scope: (
        ScopeName | Annotated[list[ScopeName], Field(min_length=1, max_length=MAX_SCOPES)] | None
    ) = None


@dataclass(frozen=True)
class View:
    """Whose knowledge is read, and from where. Its conditions apply on top of `access.readable`."""

    observer: str | None
    """A peer's name, or a scope's as a peer. None is every observer in the workspace."""
    sessions: Sequence[str] | None = None
    scopes: Sequence[str] = ()
    """As peers."""

    @property
    def narrowed(self) -> bool:
        """Cards and derived conclusions mix sessions, so a narrowed view has neither."""
        return self.sessions is not None or (bool(self.scopes) and self.observer not in self.scopes)

    def messages(self, row: str) -> Sql:
        """A condition on a row with a `session_id`."""
        return self._sql(
            f"{row}.session_id = ANY({self.session_ids})" if self.session_ids else "true"
        )

    def conclusions(self, row: str, observed: str | None = None) -> Sql:
        """A condition on a row of `conclusions`, which also leaves out what is superseded."""
        parts = [f"{row}.superseded_by IS NULL"]
        if self.observer:
            parts.append(f"{row}.observer_id = {peer_id('view_observer')}")
        if observed:
            parts.append(f"{row}.observed_id = {peer_id('view_observed')}")
        if self.narrowed:
            parts.append(stated_in(row, self.session_ids))
        return self._sql(f"({' AND '.join(parts)})", view_observed=observed)

    @property
    def session_ids(self) -> str:
        """An array of internal ids, or nothing if every session is in view."""
        if self.sessions is not None:
            return NAMED_SESSIONS
        return SESSIONS_OF_SCOPES if self.scopes else ""

    def _sql(self, text: str, **params: Any) -> Sql:
        names = {"view_sessions": list(self.sessions or ()), "view_scopes": list(self.scopes)}
        return Sql(text, {"view_observer": self.observer} | names | params)


def stated_in(row: str, session_ids: str) -> str:
    """An explicit conclusion that was drawn in one of those sessions, first or again."""
    where = f"{row}.session_id = ANY({session_ids}) OR {row}.repeated_in && {session_ids}"
    return f"({row}.level = 'explicit' AND ({where}))"


def require_scopes(ctx: Context, scopes: Sequence[str]) -> Sql:
    return ctx.sql(REQUIRE_SCOPES, scopes=list(scopes))


def resolve(ctx: Context, observer: str | None, asked: Narrowing) -> View:
    """Refuses what the token may not name. Checks that need data ride with the next batch.

    One scope takes the place of the observer, if there is one. A list of them only narrows.
    """
    if asked.scope is not None:
        ctx.scope.require_wide()
        if asked.filters or asked.session_id:
            raise Invalid("`scope` cannot be sent with `filters` or `session_id`.")
        names = [asked.scope] if isinstance(asked.scope, str) else asked.scope
        ctx.db.guards.append(require_scopes(ctx, names))
        scopes = [SCOPE_PREFIX + name for name in names]
        observes = observer and isinstance(asked.scope, str)
        return View(scopes[0] if observes else observer, scopes=scopes)
    ctx.scope.require_peer(observer)
    sessions = _listed(asked.filters) if asked.filters else None
    if asked.session_id and sessions is not None and asked.session_id not in sessions:
        raise Invalid(f"The list of sessions must hold {asked.session_id}.")
    if sessions is None and asked.session_id:
        sessions = [asked.session_id]
    if sessions:
        ctx.db.guards += session_guards(ctx.scope, sessions)
    return View(observer, sessions)


def _listed(filters: dict[str, Any]) -> list[str]:
    given = filters.get("session_id") if len(filters) == 1 else None
    if isinstance(given, dict) and given.keys() == {"in"}:
        given = given["in"]
    elif isinstance(given, str):
        given = [given]
    try:
        return TypeAdapter(SessionNames).validate_python(given)
    except ValidationError:
        raise Invalid(
            f"Here `filters` takes only `session_id`: one id, or a list of at most {MAX_SESSIONS}.",
            code="invalid_filter",
        ) from None
