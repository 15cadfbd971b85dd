"""The numbers that stand for a passage's terms in the index.

A key is a hash of the workspace and a term, so each workspace has postings of its own. Further keys
mark the terms that a passage repeats, and a passage that is short. They let a search for common
words go straight to the passages that BM25 ranks highest.
"""

from array import array
from bisect import bisect
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

from pydantic_core import to_json

from satchel.search import analyser

REPEATS = (2, 3, 5)
"""A term that occurs this often also has its key plus 1, 2 or 3."""
LENGTHS = (6, 10, 14, 19, 25, 33, 44, 64, 128)
LONGEST_CACHED, MOST_CACHED = 40, 100_000


class _Hashes(dict[str, bytes]):
    """Of each word's terms, packed so that a lookup touches little memory.

    A plain dict is several times quicker than `lru_cache`.
    """

    def __missing__(self, word: str) -> bytes:
        hashes = array("i", map(_hash, analyser.terms(word))).tobytes()
        if len(self) == MOST_CACHED:
            self.clear()
        if len(word) <= LONGEST_CACHED:
            self[word] = hashes
        return hashes


HASHES = _Hashes()


def key(workspace: str, term: str) -> int:
    return _salt(workspace) ^ _hash(term)


def length_key(workspace: str, most: int) -> int:
    return key(workspace, f"<{most}")


def keys_of(workspace: str, text: str) -> tuple[str, int]:
    """The keys of a text as an array literal, and its length in terms.

    Their order means nothing. They are sorted as the index would otherwise do that, more slowly.
    """
    salt, packed = _salt(workspace), b"".join(map(HASHES.__getitem__, text.split()))
    length = len(packed) // 4
    salts = array("i", [salt]).tobytes() * length
    salted = int.from_bytes(packed) ^ int.from_bytes(salts)  # all of them at once
    found = array("i", salted.to_bytes(len(packed))).tolist()
    repeated: Iterable[tuple[int, int]] = Counter(found).items()
    for level, least in enumerate(REPEATS, 1):
        repeated = [pair for pair in repeated if pair[1] >= least]
        found += [each + level for each, _ in repeated]
    found += [salt ^ each for each in _LENGTH_HASHES[bisect(LENGTHS, length - 1) :]]
    found.sort(key=float)  # floats compare faster than such large integers
    return f"{{{to_json(found)[1:-1].decode()}}}", length


@lru_cache(maxsize=16)
def _salt(workspace: str) -> int:
    """Hashed twice, as CRCs are linear: like names and like terms would cancel each other out."""
    return _hash(str(_hash(workspace)))


def _hash(text: str) -> int:
    """A signed 32-bit number whose last two bits are free."""
    return (crc32(text.encode()) & ~3) - 2**31


_LENGTH_HASHES = [_hash(f"<{most}") for most in LENGTHS]
