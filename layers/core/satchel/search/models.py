"""What a search gives back."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import SerializerFunctionWrapHandler, model_serializer

from satchel.base.models import Model

Kind = Literal["message", "file", "attachment", "conclusion"]
KINDS: tuple[Kind, ...] = ("message", "file", "attachment", "conclusion")
Indexed = Kind | Literal["dream"]
"""A dream report is a file that is searched only when it is asked for."""

WORDS_ONLY = {"X-Satchel-Search": "words-only"}


class Citation(Model):
    """Where a passage is. It holds only the fields that apply."""

    message_id: str | None = None
    session_id: str | None = None
    peer_id: str | None = None
    path: str | None = None
    version: int | None = None
    line_start: int | None = None
    line_end: int | None = None
    attachment_id: str | None = None
    filename: str | None = None
    page: int | None = None
    conclusion_id: str | None = None

    model_config = Model.model_config | {"json_schema_serialization_defaults_required": False}

    @model_serializer(mode="wrap")
    def _what_applies(self, fields: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]  # a return type would replace the schema
        return {name: value for name, value in fields(self).items() if value is not None}


@dataclass(frozen=True, slots=True)
class Hit:
    kind: Kind
    source_id: str
    """The public id of its message, file, attachment or conclusion."""
    text: str
    score: float
    """From 0 to 1. It orders the hits of one search."""
    distance: float | None
    """By cosine. None if the query or the passage has no vector."""
    citation: Citation
    chunk_index: int
    headings: list[str]
    created_at: datetime
    row: dict[str, Any]
    """Holds the columns that the caller's `select` asked for."""


@dataclass(frozen=True, slots=True)
class Found:
    hits: list[Hit]
    words_only: bool
    """The embedder was slow or down."""

    @property
    def headers(self) -> dict[str, str]:
        return WORDS_ONLY if self.words_only else {}
