"""SQL that turns chosen names into internal ids, inside the statement that needs them.

Each gives null for a name that is unknown. Deleting a row clears its name, so that counts too.
"""

WORKSPACE = "(SELECT id FROM workspaces WHERE name = %(workspace)s)"


def id_of(table: str, name: str) -> str:
    """Of the peer or session whose name the expression gives."""
    return f"(SELECT id FROM {table} WHERE workspace_id = {WORKSPACE} AND name = {name})"


def peer_id(param: str) -> str:
    return id_of("peers", f"%({param})s")


def session_id(param: str) -> str:
    return id_of("sessions", f"%({param})s")


def named(table: str, param: str) -> str:
    """A SELECT of the `id` and `name` of the peers or sessions that a list names.

    It probes for each. With `= ANY` or a join, the planner may read all that the workspace has.
    """
    return f"""
        SELECT found.* FROM (SELECT DISTINCT unnest(%({param})s::text[])) _ (wanted), LATERAL (
            SELECT id, name FROM {table} WHERE workspace_id = {WORKSPACE} AND name = wanted
            OFFSET 0) found"""


def ids(table: str, param: str) -> str:
    """The same as an array of ids."""
    return f"ARRAY(SELECT id FROM ({named(table, param)}) _)"


def here(row: str) -> str:
    """Goes with each lookup by `public_id`, as an imported copy has the ids of its source.

    The `+ 0` keeps the plan on the index of ids, and off those of the whole workspace.
    """
    return f"{row}.workspace_id + 0 = {WORKSPACE}"


PEER = peer_id("peer")
SESSION = session_id("session")
