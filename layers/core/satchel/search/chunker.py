"""Cuts text into passages at headings, paragraphs, lines and sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from zlib import crc32

SIZE = 1000
"""In characters: about the 256 tokens that the smallest model reads. A wide one counts as three."""
MOST_SECTIONS = 4000
LONGEST_HEADING = 120
SEPARATED_VALUES = ("text/csv", "text/tab-separated-values")
WITH_HEADINGS = ("text/markdown", "text/x-markdown", "text/plain")

WIDE = "[\u2e80-\ud7af]"  # slow to compile, so only text that is not ASCII pays for it
VISIBLE = re.compile(r"\S")
BREAKS = [
    re.compile(r"\n[ \t\r]*\n"),
    re.compile(r"[.!?。！？।؟]\r?\n"),
    re.compile(r"\n"),
    re.compile(r"[.!?।؟][\"”)]? |[。！？]"),
    re.compile(r"[\s，、；]"),
    re.compile(r"\W"),
]
"""The best first."""
HEADING_OR_FENCE = re.compile(r"^\ufeff?(?:(#{1,6})[ \t]+(\S.*)| {0,3}(```|~~~))", re.MULTILINE)
ROW = re.compile(r'(?:"[^"]{0,1000}"|[^\n])*+\n?')
# In both, the first group is the header.
CSV_TABLE = re.compile(r'\A\s*+((?:"[^"]{0,200}+"|[^\n]){1,1000}+\n)(?s:.*)')
MARKDOWN_TABLE = re.compile(r"(?m)^(\|.{0,1000}\n\|[-:| ]{3,1000}\r?\n)(?:\|.*\n?)*+")

Span = tuple[int, int, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    line_start: int
    line_end: int
    """Lines count from 1. A table's repeated header row is not among them."""
    headings: tuple[str, ...] = ()


def split(text: str, mime_type: str = "") -> list[Passage]:
    mime_type = mime_type.partition(";")[0].strip().lower()
    spans: Iterator[Span]
    if mime_type in SEPARATED_VALUES:
        spans, tables = _rows(text), CSV_TABLE.finditer(text)
    else:
        sections = _sections(text) if mime_type in WITH_HEADINGS else [(0, len(text), ())]
        spans = ((*cut, under) for start, end, under in sections for cut in _cuts(text, start, end))
        tables = MARKDOWN_TABLE.finditer(text if "|" in text else "")
    passages, line, counted, table = [], 1, 0, next(tables, None)
    for start, end, headings in spans:
        if not (visible := VISIBLE.search(text, start, end)):
            continue
        start = max(start, text.rfind("\n", start, visible.start()) + 1)
        line, counted = line + text.count("\n", counted, start), start
        while table and table.end() <= start:
            table = next(tables, None)
        header = table[1] if table and table.end(1) <= start else ""
        body = text[start:end].rstrip()
        passages.append(Passage(header + body, line, line + body.count("\n"), headings))
    return passages


def _sections(text: str) -> Iterator[Span]:
    """A heading with nothing under it stays with the section that follows."""
    path: list[tuple[int, str]] = []
    start, body, fence = 0, 0, None
    for mark in HEADING_OR_FENCE.finditer(text):
        if mark[3]:
            fence = None if fence == mark[3] else fence or mark[3]
        elif not fence:
            worth_a_passage = mark.start() - start >= len(text) // MOST_SECTIONS
            if worth_a_passage and VISIBLE.search(text, body, mark.start()):
                yield start, mark.start(), tuple(title for _, title in path)
                start = mark.start()
            path = [(level, title) for level, title in path if level < len(mark[1])]
            path.append((len(mark[1]), mark[2].rstrip("# \t\r")[:LONGEST_HEADING]))
            body = mark.end()
    yield start, len(text), tuple(title for _, title in path)


def _rows(table: str) -> Iterator[Span]:
    """Whole rows, unless one alone is too long."""
    start = 0
    for row in ROW.finditer(table):
        if row.end() - start > SIZE * 2 // 3 and _ends_a_group(table, start, row.end()):
            yield from ((*cut, ()) for cut in _cuts(table, start, row.end(), 2 * SIZE))
            start = row.end()
    yield start, len(table), ()


def _ends_a_group(table: str, start: int, end: int) -> bool:
    return end - start > SIZE or _mark(table, end) % 4 == 0


def _cuts(text: str, start: int, end: int, most: int = SIZE) -> Iterator[tuple[int, int]]:
    while end - start > (size := _room(text, start, most)):
        cut = _break(text, start, min(size, end - start - size // 4))
        yield start, cut
        start = cut
    yield start, end


def _room(text: str, start: int, most: int) -> int:
    ahead = text[start : start + most]
    if ahead.isascii():
        return most
    return most * len(ahead) // (len(ahead) + 2 * len(re.findall(WIDE, ahead)))


def _break(text: str, start: int, size: int) -> int:
    """Chosen by the text around it, so the passages after an edit soon are the same as before."""
    for pattern in BREAKS:
        earliest = start + size // (4 if pattern is BREAKS[0] else 2)
        if ends := [found.end() for found in pattern.finditer(text, earliest, start + size)]:
            return min(ends, key=lambda end: _mark(text, end))
    return start + size


def _mark(text: str, end: int) -> int:
    return crc32(text[max(end - 64, 0) : end].encode())
