"""Searches, and the last round trip of each: the best passages' text and citations."""

from collections.abc import Callable, Sequence
from operator import itemgetter

from satchel.access import readable
from satchel.base.connect import Row
from satchel.base.db import Sql
from satchel.context import Context
from satchel.search import meaning, ranking, survey
from satchel.search.among import Among, Within
from satchel.search.meaning import Meaning
from satchel.search.models import Citation, Found, Hit
from satchel.search.query import check
from satchel.search.survey import PLAN, Survey, integers

PEERS = "ARRAY[p.peer_id, p.observer_id, p.observed_id]"
LIVE = f"""
    WHERE {readable.not_deleted("p.session_id", "sessions")}
      AND NOT {PEERS} && {readable.deleted("peers")} AND a.deleted IS NOT TRUE
"""
# What has been rewritten or deleted since it was ranked is left out.
HITS = """
    SELECT p.id AS hit_id, p.kind AS hit_kind, p.ordinal AS hit_ordinal, p.headings AS hit_headings,
           p.created_at AS hit_time, coalesce(p.text, m.content, c.content) AS hit_text,
           coalesce(m.public_id, f.public_id, a.public_id, c.public_id) AS hit_source,
           json_build_object(
               'message_id', m.public_id, 'conclusion_id', c.public_id,
               'session_id', (SELECT name FROM sessions WHERE id = p.session_id),
               'peer_id', (SELECT name FROM peers WHERE id = coalesce(p.peer_id, p.observed_id)),
               'path', f.path, 'version', f.current_version,
               'line_start', CASE WHEN f.id IS NOT NULL THEN p.line_start END,
               'line_end', CASE WHEN f.id IS NOT NULL THEN p.line_end END,
               'attachment_id', a.public_id, 'filename', a.filename, 'page', p.page
           ) AS hit_citation, found.distance AS hit_distance {select}
    FROM ({found}) found (id, distance)
    CROSS JOIN LATERAL (SELECT * FROM passages WHERE id = found.id OFFSET 0) p
    LEFT JOIN messages m ON m.id = p.message_id
    LEFT JOIN files f ON f.id = p.file_id
    LEFT JOIN attachments a ON a.id = p.attachment_id
    LEFT JOIN conclusions c ON c.id = p.conclusion_id
"""
RANKED = "SELECT unnest(%(hits)s::bigint[]), NULL::float8"


def find(
    ctx: Context,
    query: str,
    among: Sequence[Among],
    limit: int = 10,
    *,
    max_distance: float | None = None,
    per_source: bool = False,
    by_meaning: bool = False,
    select: Sql | None = None,
) -> Found:
    """The best passages that the context's scope may read, in at most four round trips.

    `per_source` keeps only the best passage of each message, file, attachment or conclusion.
    `by_meaning` does that too, and orders by cosine distance alone, unless some passages cannot be
    embedded now. `select` is further columns of `m`, `f`, `a` or `c`, for each hit's `row`.
    """
    embed: Callable[[Context, Survey, str], Meaning | None] = meaning.of_query
    if by_meaning:
        check(query)
        if not query.strip() or not (seen := survey.take(ctx, Within.of(ctx, among))):
            return Found([], words_only=False)
        meant = meaning.of_query(ctx, seen, query)
        if meant and not seen.backlog:
            [hits] = _by_distance(ctx, seen, meant, limit, max_distance, select)
            return Found(hits, words_only=False)
        per_source, embed = True, lambda *_: meant
    ranked = ranking.rank(
        ctx, query, among, limit, max_distance=max_distance, per_source=per_source, embed=embed
    )
    ids = [passage.id for passage in ranked.passages]
    statement = _hits(ctx.sql(RANKED, hits=integers(ids)), select)
    rows = {row["hit_id"]: row for row in ctx.db.rows(PLAN, statement)} if ids else {}
    hits = [_hit(rows[p.id], p.score, p.distance) for p in ranked.passages if p.id in rows]
    return Found(hits, ranked.words_only)


def nearest(
    ctx: Context,
    texts: Sequence[str],
    among: Sequence[Among],
    limit: int,
    *,
    max_distance: float | None = None,
    select: Sql | None = None,
) -> list[list[Hit]]:
    """For each text, the sources nearest in meaning. Raises `jobs.Blocked` in an outage.

    Nothing is missed for want of a vector: those that wait are embedded first.
    """
    while seen := survey.take(ctx, Within.of(ctx, among)) if texts else None:
        meant = meaning.embed(ctx, seen, [] if seen.backlog else texts, like_passages=True)
        if not seen.backlog:
            return _by_distance(ctx, seen, meant, limit, max_distance, select)
        ctx.db.run(*meant.writes)
    return [[] for _ in texts]


def _by_distance(
    ctx: Context,
    seen: Survey,
    meant: Meaning,
    limit: int,
    max_distance: float | None,
    select: Sql | None,
) -> list[list[Hit]]:
    """The nearest passage of the sources nearest to each query, by no other signal."""
    stages = (meaning.nearest(ctx, seen, meant.model, v, limit, limit) for v in meant.vectors)
    statements = [_hits(seen.within.sql(text, **params), select) for text, params in stages]
    return [
        [
            _hit(row, min(max(1 - row["hit_distance"], 0), 1), row["hit_distance"])
            for row in sorted(rows, key=itemgetter("hit_distance", "hit_id"))
            if max_distance is None or row["hit_distance"] <= max_distance
        ]
        for rows in ctx.db.run(*meant.writes, PLAN, *statements)[-len(statements) :]
    ]


def _hits(found: Sql, select: Sql | None) -> Sql:
    text = HITS.format(found=found.text, select=f", {select.text}" if select else "") + LIVE
    return Sql(text, {**found.params, **(select.params if select else {})})


def _hit(row: Row, score: float, distance: float | None) -> Hit:
    return Hit(
        kind="file" if row["hit_kind"] == "dream" else row["hit_kind"],
        source_id=row["hit_source"],
        text=row["hit_text"],
        score=round(score, 4),
        distance=distance,
        citation=Citation(**row["hit_citation"]),
        chunk_index=row["hit_ordinal"],
        headings=row["hit_headings"] or [],
        created_at=row["hit_time"],
        row=row,
    )
