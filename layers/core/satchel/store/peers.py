"""Creating, changing and listing peers."""

from satchel.access.scope import Scope, session_guards
from satchel.base.db import Sql
from satchel.context import Context
from satchel.listing.pages import ListQuery, Page
from satchel.store import ensure
from satchel.store.models import Peer, PeerChanges, PeerListBody
from satchel.store.records import PEERS, is_scope

KINDS = {None: f"NOT {is_scope('r')}", "scope": is_scope("r"), "all": "true"}


def put(ctx: Context, name: str, changes: PeerChanges) -> tuple[Peer, bool]:
    """The peer, with the fields that were sent replaced, and whether it is new."""
    if ctx.scope.session and changes.metadata is None and changes.configuration is None:
        # Clients get a peer this way, and a session's token may see the session's members.
        as_member = Scope(workspace=ctx.workspace, peer=name)
        ctx.db.guards += session_guards(as_member, [ctx.scope.session])
        return PEERS.get(ctx, name), False
    ctx.scope.require_peer(name)
    writes = PEERS.change(ctx, name, changes)
    return PEERS.put(ctx, name, lambda: [ensure.workspace(ctx), ensure.peers(ctx, [name])], writes)


def page(ctx: Context, query: ListQuery, body: PeerListBody) -> Page[Peer]:
    return PEERS.page(ctx, query, body, [Sql(KINDS[body.kind])])
