"""Statements that create what is missing, for the batches of writes that imply it.

Each returns a row for what it created. Twins that race wait on the unique index, and the next
statement of the batch sees the winner's row.
"""

from collections.abc import Iterable

from psycopg.types.json import Jsonb

from satchel.base.db import Sql
from satchel.base.ids import new_id
from satchel.base.names import WORKSPACE
from satchel.context import Context

ENSURE_WORKSPACE = f"""
    INSERT INTO workspaces (name, uid) SELECT %(workspace)s, %(uid)s WHERE {WORKSPACE} IS NULL
    ON CONFLICT DO NOTHING RETURNING id
"""

# In order of name, so that two batches cannot wait for each other. OFFSET keeps it one probe for
# each name: the planner expects a hundred, and would rather read all that the workspace has.
_ENSURE = """
    INSERT INTO {table} (workspace_id, name, uid)
    SELECT w.id, given.key, given.value FROM workspaces w, jsonb_each_text(%(uids)s) given
    WHERE w.name = %(workspace)s
      AND NOT EXISTS (SELECT FROM {table} WHERE workspace_id = w.id AND name = given.key OFFSET 0)
    ORDER BY given.key
    ON CONFLICT DO NOTHING RETURNING id
"""
ENSURE_PEERS, ENSURE_SESSIONS = _ENSURE.format(table="peers"), _ENSURE.format(table="sessions")


def workspace(ctx: Context) -> Sql:
    return ctx.sql(ENSURE_WORKSPACE, uid=new_id())


def peers(ctx: Context, names: Iterable[str]) -> Sql:
    return ctx.sql(ENSURE_PEERS, uids=Jsonb({name: new_id() for name in names}))


def session(ctx: Context, name: str) -> Sql:
    return ctx.sql(ENSURE_SESSIONS, uids=Jsonb({name: new_id()}))
