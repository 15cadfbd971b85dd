"""Statements with which background work writes cards and dream reports, inside its own commit.

`rests_on` holds the public ids of all the conclusions that the writer was shown or made. If one is
gone, the batch stops with the `Conflict` code `source_deleted`.
"""

from collections.abc import Iterable

from satchel.base.db import Sql
from satchel.base.models import storable
from satchel.base.names import WORKSPACE, here
from satchel.context import Context
from satchel.files import cards
from satchel.files.paths import card_path, report_path
from satchel.files.read import AT_PATH
from satchel.files.versions import Draft, identify, lock, require, save

REST_ON = f"""
    WITH sources AS (
        SELECT id FROM conclusions c
        WHERE public_id = ANY(%(ids)s::text[]) AND {here("c")} FOR KEY SHARE),
    recorded AS (
        INSERT INTO file_sources (file_id, conclusion_id, first_version, last_version)
        SELECT f.id, sources.id, f.current_version, f.current_version
        FROM files f, sources WHERE {AT_PATH}
        ON CONFLICT (file_id, conclusion_id) DO UPDATE SET last_version = excluded.last_version)
    SELECT refuse(409, 'source_deleted', 'A conclusion that this rests on has been deleted.')
    WHERE (SELECT count(*) FROM sources) < cardinality(%(ids)s::text[])
"""

REMOVE_ABOUT_DELETED = f"""
    DELETE FROM files WHERE observed_id = ANY(ARRAY(
        SELECT id FROM peers WHERE workspace_id = {WORKSPACE} AND name IS NULL))
"""


def require_card(ctx: Context, observer: str, observed: str, seen: cards.Card | None) -> list[Sql]:
    """The batch stops with `PreconditionFailed` if the card is no longer at that version."""
    path, version = card_path(observer, observed), seen.version if seen else 0
    return [lock(ctx, observer), require(ctx, observer, path, exists=None, versions=[version])]


def write_card(
    ctx: Context,
    observer: str,
    observed: str,
    entries: Iterable[str],
    *,
    based_on: cards.Card | None,
    created_by: str,
    rests_on: Iterable[str],
) -> list[Sql]:
    """The batch stops with `PreconditionFailed` if the card is no longer `based_on`."""
    path = card_path(observer, observed)
    content = storable(cards.render(entries))
    over = based_on.file if based_on else None
    draft = Draft(
        observer, path, content, over, created_by=created_by, managed_by="system", observed=observed
    )
    return [*require_card(ctx, observer, observed, based_on), *_save(ctx, draft, rests_on)]


def write_report(
    ctx: Context, observer: str, observed: str, dream: str, content: str, *, rests_on: Iterable[str]
) -> list[Sql]:
    """The next version of `/dreams/{dream}/{observed}.md`. No user writes there."""
    path, author = report_path(dream, observed), f"dream:{dream}"
    content, over = storable(content), identify(ctx, observer, path)
    draft = Draft(
        observer, path, content, over, created_by=author, managed_by=author, observed=observed
    )
    return [lock(ctx, observer), *_save(ctx, draft, rests_on)]


def remove_about_deleted_peers(ctx: Context) -> Sql:
    """Goes after the statement that clears a peer's name, so that a namesake inherits no card."""
    return ctx.sql(REMOVE_ABOUT_DELETED)


def _save(ctx: Context, draft: Draft, rests_on: Iterable[str]) -> list[Sql]:
    sources = ctx.sql(REST_ON, peer=draft.peer, path=draft.path, ids=sorted(set(rests_on)))
    return [*save(ctx, draft), sources]
