"""What Postgres reads is counted in rows, which no load on the machine can change."""

from collections import Counter

from satchel.base.db import Sql

READ = """
    SELECT json_object_agg(relname, pg_stat_get_tuples_returned(oid)) AS rows FROM pg_class
    WHERE relnamespace = 'public'::regnamespace
"""


def rows_read(app, run):
    """By index or table, over all of the app's connections."""

    def so_far():
        for db in app.databases():
            db.run(Sql("SELECT pg_stat_force_next_flush()"))
        return Counter(app.sql(READ)[0]["rows"])

    before = so_far()
    run()
    return so_far() - before
