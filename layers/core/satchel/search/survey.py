"""A search's first round trip: its model, its size, its words' rarity and what awaits a vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from satchel import mirrors
from satchel.base.connect import Row
from satchel.base.db import Sql
from satchel.base.names import WORKSPACE, ids
from satchel.context import Context
from satchel.search.among import Part, Within, placeholder
from satchel.search.embedders import Embedder
from satchel.search.settings import FreshSettings
from satchel.search.vectors import EMBEDDED_TEXT

ALWAYS_SCANNED = 5000
"""A scope of up to this many passages is scanned whole, whatever else the database holds."""
SCAN_ADVANTAGE = 2500
"""A graph is shared, so its cost grows as a scope's share of it shrinks. A scan is cheaper while
the scope's size squared is under this many times the number of vectors in the graph."""
COUNTED_LIVE = 1000
MOST_COUNTED = 400
USUAL_LENGTH = 50

# Each statement has one good plan, and planning it anew would take longer than running it.
PLAN = Sql("""
    SELECT set_config('plan_cache_mode', 'force_generic_plan', true),
           set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
           set_config('max_parallel_workers_per_gather', '0', true),
           set_config('hnsw.iterative_scan', 'relaxed_order', true),
           set_config('hnsw.ef_search', '100', true)
""")

SURVEY = f"""
    SELECT models.serving, models.coming, counts.mean_length, cap, size, looked_up.*,
           CASE WHEN has_graph THEN graph_of(w.id) END AS graph, {{mirror}} AS mirror,
           CASE WHEN known.everything >= {COUNTED_LIVE} OR %(keys)s = '{{{{}}}}'::integer[]
                THEN known.everything ELSE (
               SELECT count(*) FROM (
                   SELECT FROM passages WHERE workspace_id = w.id LIMIT {COUNTED_LIVE}) _)
           END AS passages,
           ARRAY(SELECT kind FROM unnest(%(kinds)s::text[]) asked (kind) WHERE EXISTS (
               SELECT FROM passages WHERE workspace_id = w.id AND kind = asked.kind
               OFFSET 0)) AS kinds,
           ARRAY(SELECT coalesce(
                     (SELECT ceil(share * known.everything)::integer FROM common_keys
                      WHERE workspace_id = w.id AND key = asked.key),
                     (SELECT count(*)::integer FROM (
                          SELECT FROM (SELECT workspace_id FROM passages
                                       WHERE keys @> ARRAY[asked.key] OFFSET 0) p
                          WHERE p.workspace_id = w.id LIMIT {MOST_COUNTED}) _))
                 FROM unnest(%(keys)s::integer[]) asked (key)) AS holders,
           ARRAY(SELECT coalesce((SELECT share FROM common_keys
                                  WHERE workspace_id = w.id AND key = asked.key), 0)
                 FROM unnest(%(marks)s::integer[]) asked (key)) AS shares,
           {ids("peers", "names").replace(WORKSPACE, "w.id")} AS named_peers,
           (SELECT json_agg(waiting) FROM (
                SELECT p.id, {EMBEDDED_TEXT} AS text FROM (
                    SELECT * FROM ({{waiting}}) p
                    WHERE models.coming IS NULL OR NOT EXISTS (
                        SELECT FROM vectors
                        WHERE passage_id = p.id AND model = (models.serving ->> 'id')::integer
                        OFFSET 0)
                    LIMIT %(fresh)s) p) waiting) AS waiting
    FROM workspaces w
    LEFT JOIN workspace_models models ON models.workspace_id = w.id
    LEFT JOIN word_counts counts ON counts.workspace_id = w.id,
    LATERAL (SELECT {{lookups}} OFFSET 0) looked_up,
    LATERAL (
        SELECT coalesce(sum(value::integer), 0) AS everything,
               sum(value::integer) FILTER (WHERE key = ANY(%(kinds)s::text[])) AS wanted,
               sum(value::integer) FILTER (WHERE key = ANY({{whole}}::text[])) AS whole
        FROM jsonb_each_text(counts.kinds)) known,
    LATERAL (
        SELECT greatest(sqrt(%(advantage)s * abs(reltuples)), %(scanned)s)::integer AS cap,
               reltuples IS NOT NULL AS has_graph
        FROM (SELECT min(reltuples) AS reltuples FROM pg_class
              WHERE oid = to_regclass(graph_name(models.serving ->> 'id', w.id))) _) limits,
    LATERAL (
        SELECT CASE WHEN known.wanted > 0 AND (known.whole > cap OR known.wanted <= cap)
                    THEN known.wanted ELSE (SELECT count(*) FROM ({{bounds}} LIMIT cap + 1) _)
               END AS size OFFSET 0) scope
    WHERE w.name = %(workspace)s
"""
BACKLOG = "FROM unembedded WHERE workspace_id = w.id AND again <= (models.coming IS NULL)"
WAITING = f"""
    SELECT p.* FROM (SELECT passage_id {BACKLOG} ORDER BY again, passage_id DESC OFFSET 0) u,
    LATERAL (SELECT * FROM passages p WHERE p.id = u.passage_id OFFSET 0) p WHERE {{test}}
"""
# A small scope is quicker to go through than a long backlog of the rest of its workspace.
LONGER = f"(size <= cap AND EXISTS (SELECT {BACKLOG} ORDER BY again, passage_id DESC OFFSET size))"
WAITING_IN_PART = f"""
    SELECT * FROM ({WAITING} OFFSET 0) _ WHERE NOT {LONGER} UNION ALL
    SELECT * FROM (
        SELECT p.* FROM {{scan}},
        LATERAL (SELECT again FROM unembedded WHERE passage_id = p.id OFFSET 0) u
        WHERE again <= (models.coming IS NULL) ORDER BY again, p.id DESC OFFSET 0) _
    WHERE {LONGER}
"""


@dataclass(frozen=True, slots=True)
class Survey:
    within: Within
    """Without the kinds of which the workspace has nothing."""
    model: Embedder
    outdated: bool
    """The settings name another model, and the worker has yet to start on it."""
    passages: int
    """In the workspace."""
    mean_length: float
    size: int
    """Of the scope, at most."""
    small: bool
    graph: int | None
    """Which of its model's graphs holds the workspace. None until the worker has made it."""
    holders: dict[int, int]
    """How many of the workspace's passages hold each key."""
    shares: dict[int, float]
    """Of the passages that hold each mark. 0 for a rare one."""
    named_peers: list[int]
    fresh: list[Row]
    """The newest passages of the scope that have no vector."""
    backlog: bool
    """There are more of those."""
    mirror: Row | None


def take(
    ctx: Context,
    within: Within,
    keys: Sequence[int] = (),
    marks: Sequence[int] = (),
    names: Sequence[str] = (),
) -> Survey | None:
    """None if there is nothing to search."""
    if not within.parts:
        return None
    most = ctx.settings(FreshSettings).background_embed_chunk_threshold
    statement = within.sql(
        _text(within.parts, mirrors.located(ctx)),
        owner=within.owner,
        kinds=within.kinds,
        keys=integers(keys),
        marks=integers(marks),
        names=list(names),
        fresh=most + 1,
        advantage=SCAN_ADVANTAGE,
        scanned=ALWAYS_SCANNED,
    )
    row = ctx.db.first(PLAN, statement)
    if row is None or not row["kinds"] or not row["size"]:
        return None
    waiting, configured = row["waiting"] or [], Embedder.configured(ctx.services)
    model = Embedder.stored(row["serving"]) or configured
    looked_up = {name: _literal(row[name]) for part in within.parts for name, _ in part.lookups}
    return Survey(
        within=within.only(row["kinds"], **looked_up),
        model=model,
        outdated=(Embedder.stored(row["coming"]) or model).setting != configured,
        passages=max([row["passages"], *row["holders"]]),
        mean_length=row["mean_length"] or USUAL_LENGTH,
        size=row["size"],
        small=row["size"] <= row["cap"],
        graph=row["graph"],
        holders=dict(zip(keys, row["holders"], strict=True)),
        shares=dict(zip(marks, row["shares"], strict=True)),
        named_peers=row["named_peers"],
        fresh=waiting[:most],
        backlog=len(waiting) > most,
        mirror=row["mirror"],
    )


@lru_cache(maxsize=256)
def _text(parts: tuple[Part, ...], mirror: str) -> str:
    within, lookups = Within(parts, {}, None), dict(each for p in parts for each in p.lookups)
    whole = [part.kind for part in parts if not part.narrowed]
    waiting = WAITING if whole else WAITING_IN_PART
    text = SURVEY.format(
        mirror=mirror,
        whole=f"ARRAY{whole}",
        lookups=", ".join(f"{sql} AS {name}" for name, sql in lookups.items()).replace(
            WORKSPACE, "w.id"
        ),
        bounds=" UNION ALL ".join(f"SELECT {p.rows('passages', p.bound)}" for p in parts),
        waiting=waiting.format(test=within.test, scan=within.scan("passages")),
    )
    for name in lookups:
        text = text.replace(placeholder(name), f"looked_up.{name}")
    return text


def _literal(found: int | list[int] | None) -> str | None:
    return None if found is None else integers(found) if isinstance(found, list) else str(found)


def integers(values: Sequence[float]) -> str:
    """An array literal. psycopg types a list by its values, and each type would need a plan."""
    return f"{{{','.join(map(str, values))}}}"
