"""No route, and no work that one causes, reads what belongs to the rest of its workspace."""

from functools import partial

import psycopg
import pytest

from benchmarks.samples import SETTINGS, World, samples
from satchel.base.db import Sql
from satchel_functions.runtime.tables import workers
from satchel_functions.runtime.worker import Queue
from tests.support.app import ok, say
from tests.support.reasoning import Mind
from tests.support.rows import rows_read

OTHERS = 500
ROUNDS = (
    ("force_custom_plan", {}),
    ("force_generic_plan", {}),
    ("force_generic_plan", {"workspace": "w", "peer": "p0"}),
    ("force_generic_plan", {"workspace": "w", "session": "s0"}),
)
OF_THE_WHOLE = {
    *("list_peers", "list_sessions", "list_conclusions", "list_attachments", "queue_status"),
    *("search_workspace", "recall", "workspace_chat", "start_check"),
}
"""With a wide token these count the workspace's rows, or scan it while it is this small."""
QUEUES = [each.source.name for each in workers().values() if isinstance(each.source, Queue)]


def crowd(world):
    """Many of everything, and none of it has to do with the samples' peers and sessions."""
    for n in range(OTHERS):
        peer, session, upload = f"other{n}", f"other{n}", {"file": ("a.txt", b"zz %d" % n)}
        carried = [{"id": ok(world.api.post(f"{world.W}/attachments/upload", files=upload))["id"]}]
        message = {"peer_id": peer, "content": "zz", "attachments": carried}
        say(world.api, f"{world.W}/sessions/{session}", message)
        world.post(f"{world.W}/peers/{peer}/files", path="/a.md", content="zz")
        stated = {"observer_id": peer, "observed_id": peer, "session_id": session}
        world.post(f"{world.W}/conclusions", conclusions=[stated | {"content": "zz"}])
    for n in range(100):  # the planner goes by the average workspace, which these make small
        say(world.api, f"/v3/workspaces/small{n}/sessions/s", ("al", "zz"))


def settle(app):
    """Leaves nothing that goes by the clock: neither Postgres's statistics nor our own."""
    app.work()
    for table in app.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        app.sql(f"ALTER TABLE {table['tablename']} SET (autovacuum_enabled = off)")
    app.sql("UPDATE word_counts SET counted_at = 'infinity'")
    with psycopg.connect(app.env["DATABASE_URL"], autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")


@pytest.mark.slow
def test_what_a_request_reads_does_not_grow_with_its_workspace(make_app):
    def serve(sample, client):
        sample.send(client)
        app.work(*QUEUES)

    with Mind() as mind:
        app = make_app(**mind.env, **SETTINGS, WEBHOOK_SECRET="secret")
        table, grown = samples(world := World(app.client(), "w")), {}
        crowd(world)
        for plans, token in ROUNDS:
            settle(app)
            for db in app.databases():
                db.run(Sql(f"SET plan_cache_mode = {plans}"))
            for name, (_, make) in table.items():
                sample = make()
                app.work(*QUEUES)
                read = rows_read(app, partial(serve, sample, app.client(**token)))
                if max(read.values(), default=0) >= OTHERS and (token or name not in OF_THE_WHOLE):
                    grown[name, plans, *token] = read.most_common(2)

    assert grown == {}
