"""One index and one ranker for messages, files, attachments and conclusions."""

from importlib import import_module
from typing import TYPE_CHECKING

from satchel.search.among import Among
from satchel.search.models import Citation, Found, Hit
from satchel.search.needs import INDEX_NEEDS, SEARCH_NEEDS

if TYPE_CHECKING:
    from satchel.search.finding import find, nearest
    from satchel.search.index import (
        add_conclusions,
        add_messages,
        copy,
        embed_soon,
        message_parts,
        remove,
        replace_file,
        replace_pages,
    )
else:

    def __getattr__(name):
        """A plain read imports this package, and should not pay for the ranker at a cold start."""
        if name not in __all__:
            raise AttributeError(name)
        home = "finding" if name in ("find", "nearest") else "index"
        return globals().setdefault(name, getattr(import_module(f"{__name__}.{home}"), name))


__all__ = [
    "INDEX_NEEDS",
    "SEARCH_NEEDS",
    "Among",
    "Citation",
    "Found",
    "Hit",
    "add_conclusions",
    "add_messages",
    "copy",
    "embed_soon",
    "find",
    "message_parts",
    "nearest",
    "remove",
    "replace_file",
    "replace_pages",
]
