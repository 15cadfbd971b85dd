"""What one conversation with a model may read: the token's scope, narrowed to a point of view."""

from collections.abc import Sequence
from dataclasses import dataclass

from satchel import search
from satchel.access import readable
from satchel.agent.shelf import LAST_SAID, Source
from satchel.base.db import Sql
from satchel.base.errors import Invalid, NotFound
from satchel.base.names import WORKSPACE, here, ids, peer_id
from satchel.conclusions.narrowing import View
from satchel.context import Context
from satchel.files import grep, paths, read
from satchel.files.models import File, FileGrep
from satchel.files.settings import FileSettings
from satchel.messages import read as messages
from satchel.messages.models import Message
from satchel.search.models import KINDS, Kind

NEEDS = search.SEARCH_NEEDS
TURNS_AROUND, MAX_NAMESAKES = 4, 3

OBSERVER = peer_id("view_observer")
WITNESSED = f"""({{row}}.peer_id = {OBSERVER} OR {{row}}.session_id = ANY(ARRAY(
    SELECT session_id FROM members WHERE peer_id = {OBSERVER} AND active)))"""
OWNERS = ids("peers", "owners")
LEFT_OUT = f"""p.message_id <> ALL(ARRAY(
    SELECT id FROM messages shown WHERE public_id = ANY(%(but)s::text[]) AND {here("shown")}))"""
DETAILS = Sql(f"c.level, {LAST_SAID} AS last_said")

AT_PATH = f"""
    SELECT p.name FROM peers p JOIN files f ON f.peer_id = p.id AND f.path = %(path)s
    WHERE p.workspace_id = {WORKSPACE} AND p.name IS NOT NULL LIMIT {MAX_NAMESAKES}
"""
AROUND = f"""
    FROM messages hit JOIN messages m ON m.session_id = hit.session_id
     AND m.position BETWEEN hit.position - {TURNS_AROUND} AND hit.position + {TURNS_AROUND}
    WHERE hit.public_id = %(id)s AND {here("hit")}
"""


@dataclass(frozen=True)
class Library:
    ctx: Context
    view: View
    observed: str | None
    files: bool
    cards: bool
    """Whether cards are among the files. Dream reports never are."""

    @property
    def has_files(self) -> bool:
        return self.files and self.ctx.settings(FileSettings).enabled

    def find(
        self, query: str, limit: int, kinds: Sequence[Kind] = KINDS, but: Sequence[str | None] = ()
    ) -> list[Source]:
        """`but` holds the ids of messages to leave out."""
        among = [self._among(kind, but) for kind in kinds if kind != "file" or self.has_files]
        found = search.find(self.ctx, query, among, limit, select=DETAILS)
        return [Source.of_hit(hit) for hit in found.hits]

    def around(self, message_id: str) -> list[Source]:
        seen = self._messages("m")
        text = f"""
            SELECT {messages.COLUMNS} {AROUND}
              AND {readable.messages(self.ctx.scope, "m")} AND {seen.text} ORDER BY m.position"""
        rows = self.ctx.db.rows(self.ctx.sql(text, **seen.params, id=message_id))
        return [Source.of_message(Message(**row)) for row in rows]

    def read_file(self, path: str, line: int, likely_owners: Sequence[str]) -> list[Source]:
        """One for each owner that has the path. A file out of reach looks like a missing one."""
        path = "/" + path.removeprefix("/")
        owners = self._owners or list(dict.fromkeys(likely_owners))[:MAX_NAMESAKES]
        owners = owners or [r["name"] for r in self.ctx.db.rows(self.ctx.sql(AT_PATH, path=path))]
        found = self.ctx.db.run(*(read.select(self.ctx, o, path) for o in owners)) if owners else []
        hidden = path.startswith(paths.DREAMS) or (paths.is_managed(path) and not self.cards)
        if hidden or not any(found):
            raise NotFound(f"There is no file {path}.")
        sources = [Source.of_file(File(**row), line) for rows in found for row in rows]
        if line > 1 and not any(source.text for source in sources):
            raise Invalid(f"{path} has no line {line}.")
        return sources

    def grep(self, pattern: str, limit: int) -> list[Source]:
        query = FileGrep(pattern=pattern, limit=limit)
        return [
            Source.of_match(owner, match)
            for owner in self._owners
            for match in grep.grep(self.ctx, owner, query, managed=False)
        ]

    @property
    def _owners(self) -> list[str]:
        """Whose files, so far as the token may read them. No one's means the whole workspace's."""
        return [peer for peer in dict.fromkeys([self.observed, self.view.observer]) if peer]

    def _messages(self, row: str) -> Sql:
        """Those of the sessions that were named, or else what the observer's own token reads."""
        named = self.view.messages(row)
        if self.view.observer and self.view.sessions is None and not self.view.scopes:
            return self.ctx.sql(WITNESSED.format(row=row), **named.params)
        return named

    def _among(self, kind: Kind, but: Sequence[str | None]) -> search.Among:
        view = self.view
        match kind:
            case "conclusion":
                stated = view.conclusions("c") if view.narrowed else None
                return search.Among(
                    kind, observer=view.observer, observed=self.observed, where=stated
                )
            case "file":
                owned = self.ctx.sql(f"p.peer_id = ANY({OWNERS})", owners=self._owners)
                whose = [owned.text] if self._owners else []
                whose += [] if self.cards else ["f.managed_by IS NULL"]
                where = Sql(" AND ".join(whose), owned.params) if whose else None
                return search.Among(kind, where=where, placed=owned if self._owners else None)
            case "attachment":
                if (seen := self._messages("carried")).text == "true":
                    return search.Among(kind)
                own = "" if view.narrowed else f"a.uploader_peer_id = {OBSERVER}"
                attached = readable.Attached(seen.text, own)
                where = self.ctx.sql(attached.test, **seen.params)
                return search.Among(kind, where=where, placed=Sql(attached.rows, where.params))
        seen = self._messages("p")
        where = placed = None if seen.text == "true" else seen
        if but:
            where = self.ctx.sql(f"{seen.text} AND {LEFT_OUT}", **seen.params, but=list(but))
        return search.Among(kind, where=where, placed=placed)
