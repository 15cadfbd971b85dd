"""Reads an archive twice: once to check all of it, and once to load it. Then it is given its name.

Each group commits with the place after it, so a worker goes on where the last one stopped.
"""

from collections.abc import Iterator
from io import BytesIO
from itertools import islice

import psycopg

from satchel import jobs, search, storage
from satchel.archives import container, state
from satchel.archives.checking import Lines, Reader
from satchel.archives.container import END, Damaged
from satchel.archives.loading import Loader
from satchel.archives.requests import REQUIRE_FREE
from satchel.archives.state import Archive
from satchel.attachments import state as attachments
from satchel.base.errors import Invalid
from satchel.base.models import Model
from satchel.base.names import WORKSPACE
from satchel.context import Context
from satchel.messages.read import BLOCK

MINE = f"workspace_id = {WORKSPACE}"
PUNCH_HOLES = f"""
    INSERT INTO message_holes (session_id, block, holes)
    SELECT * FROM (
        SELECT s.id, block, least({BLOCK}, s.positions - block * {BLOCK}) - (
            SELECT count(*) FROM messages
            WHERE session_id = s.id AND position >= block * {BLOCK}
              AND position < (block + 1) * {BLOCK}) AS holes
        FROM sessions s, generate_series(0, (s.positions - 1) / {BLOCK}) block
        WHERE {MINE} AND s.live_messages < s.positions) counted
    WHERE holes > 0
"""
# A source with no history, such as Honcho's cards, gives no versions.
CURRENT_VERSIONS = f"""
    INSERT INTO file_versions (public_id, file_id, version_number, content, size_bytes, created_by,
                               metadata, created_at)
    SELECT new_id(), id, current_version, content, size_bytes, 'user', metadata, updated_at
    FROM files f WHERE peer_id = ANY(ARRAY(SELECT id FROM peers WHERE {MINE})) AND NOT EXISTS (
        SELECT FROM file_versions WHERE (file_id, version_number) = (f.id, f.current_version))
"""
RELEASE_PICTURES = f"UPDATE attachments SET vision_queued = false WHERE {MINE}"
UNREAD = f"""
    SELECT workspace_id, jsonb_build_object('id', public_id, 'index', page_count IS NOT NULL),
           public_id, public_id
    FROM attachments WHERE {MINE} AND status = 'processing'
"""
RENAME = "UPDATE workspaces SET name = %(name)s WHERE name = %(workspace)s"


class Place(Model):
    part: int = 0
    group: int = 0
    """How many parts are done, and how many groups of the next."""
    tally: Reader = Reader()
    checked: str | None = None
    """The digest that the check found. A part's form could be posted again after it."""


def check(ctx: Context, claim: jobs.Claim, archive: Archive) -> None:
    place, loader = Place(**archive.place), Loader(ctx, archive)
    for lines in _lines(ctx, archive, place):
        loader.check(lines)
        claim.checkpoint(state.save(archive, place))
    claim.checkpoint(state.save(archive, Place(checked=place.tally.digest), "running"))


def load(ctx: Context, claim: jobs.Claim, archive: Archive) -> None:
    place, loader = Place(**archive.place), Loader(ctx, archive)
    for lines in _lines(ctx, archive, place):
        statements = loader.load(lines)
        try:
            claim.checkpoint(state.save(archive, place), *statements)
        except psycopg.IntegrityError:
            raise Damaged(f"{lines.name} repeats what the archive holds already.") from None
        except Invalid as problem:
            raise Damaged(f"{lines.name} cannot be stored: {problem.detail}") from None
    if place.tally.digest != place.checked:
        raise Damaged("a part was replaced after it had been checked.")
    hidden = loader.hidden
    try:
        claim.commit(
            state.save(archive, place, "done"),
            *map(hidden.sql, (PUNCH_HOLES, CURRENT_VERSIONS, RELEASE_PICTURES)),
            jobs.enqueue_rows(attachments.EXTRACT, attachments.JOB_COLUMNS, hidden.sql(UNREAD)),
            ctx.sql(REQUIRE_FREE),
            hidden.sql(RENAME, name=ctx.workspace),
            search.embed_soon(ctx),
            state.job(archive.id),
        )
    except psycopg.errors.UniqueViolation:  # the next attempt says that the name is taken
        raise jobs.Later from None


def _lines(ctx: Context, archive: Archive, place: Place) -> Iterator[Lines]:
    """At each group, `place` is just past it."""
    limit = state.largest_part(ctx)
    while place.part < archive.parts:
        data = storage.folder(ctx, "archives").get(archive.part_name(place.part + 1), limit=limit)
        if data is None:
            raise Damaged(f"part {place.part + 1} of {archive.parts} was not uploaded.")
        for group in islice(container.groups(BytesIO(data), limit), place.group, None):
            place.group += 1
            yield place.tally.read(group)
            state.yield_if_late(ctx)
        place.part, place.group = place.part + 1, 0
    if not place.tally.ended:
        raise Damaged(f"it is cut short, as it does not end with {END}.")
