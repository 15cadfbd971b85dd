"""Creating and changing workspaces."""

from satchel.base.ids import new_id
from satchel.context import Context
from satchel.store import ensure
from satchel.store.configuration import as_set
from satchel.store.models import Changes, NewWorkspace, Workspace
from satchel.store.records import WORKSPACES

CREATE = """
    INSERT INTO workspaces (name, uid, metadata, configuration)
    SELECT %(workspace)s, %(uid)s, %(metadata)s, %(configuration)s
    WHERE NOT EXISTS (SELECT FROM workspaces WHERE name = %(workspace)s)
    ON CONFLICT DO NOTHING RETURNING id
"""


def get_or_create(ctx: Context, new: NewWorkspace) -> tuple[Workspace, bool]:
    """An existing workspace is left unchanged. Every client's first call, whatever its token."""
    ctx.scope.require_workspace(new.id)
    ctx = ctx.within(new.id)
    given = Changes() if ctx.scope.narrow else new
    create = ctx.sql(
        CREATE,
        uid=new_id(),
        metadata=given.metadata or {},
        configuration=as_set(given.configuration) or {},
    )
    return WORKSPACES.put(ctx, new.id, lambda: [create])


def update(ctx: Context, changes: Changes) -> Workspace:
    writes = [ensure.workspace(ctx), *WORKSPACES.change(ctx, ctx.workspace, changes)]
    return WORKSPACES.after(ctx, ctx.workspace, *writes)
