"""OpenAI's embeddings endpoint, and the servers that copy it.

It is one POST, made without the `openai` package, which would add a second to the cold start of
every search function and more to each call than the database takes.
"""

import base64
import struct
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json, to_json

from satchel.base.services import Services, service
from satchel.jobs import Blocked
from satchel.providers.clients import api_key
from satchel.providers.failures import Refused, failure_of

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse, HTTPConnectionPool

# The limits are in tokens, and a token is at least a byte.
MOST_INPUT_BYTES, MOST_CALL_BYTES, MOST_INPUTS = 8192, 300_000, 2048
SHORTEST_CUT = 64


class Answered(Exception):
    """An error reply, in the shape that `failure_of` reads."""

    def __init__(self, response: "BaseHTTPResponse") -> None:
        self.response, self.status_code = response, response.status
        self.body: Any = response.data.decode(errors="replace")
        with suppress(ValueError):
            self.body = from_json(response.data)


@dataclass
class Link:
    pool: "HTTPConnectionPool"
    target: str
    """The path, or the whole URL if a proxy is to fetch it."""
    most_inputs: int = MOST_INPUTS
    """Lowered to what a server turns out to take."""


def base_url(services: Services) -> str:
    return (services.env.get("OPENAI_BASE_URL") or "https://api.openai.com/v1").rstrip("/")


@service
def _link(services: Services) -> Link:
    from urllib.request import getproxies, proxy_bypass

    import urllib3

    try:
        url = urllib3.util.parse_url(f"{base_url(services)}/embeddings")
        proxy = None if proxy_bypass(url.netloc or "") else getproxies().get(url.scheme or "")
        pools = urllib3.ProxyManager(proxy) if proxy else urllib3.PoolManager()
        fetched = proxy and url.scheme == "http"
        return Link(pools.connection_from_url(url.url), url.url if fetched else url.request_uri)
    except urllib3.exceptions.HTTPError as error:
        raise failure_of(error) from None


@dataclass(frozen=True)
class Call:
    services: Services
    model: str
    dimensions: int | None
    deadline: float

    def embed(self, texts: Sequence[str]) -> list[bytes | None]:
        """Float32 vectors. None is for a text that the provider refuses even when cut short."""
        link, vectors = _link(self.services), list[bytes | None]()
        left = [text.encode()[:MOST_INPUT_BYTES].decode(errors="ignore") for text in texts]
        while left:
            count = size = 0
            for text in left[: link.most_inputs]:
                size += len(text.encode())
                count += size <= MOST_CALL_BYTES
            vectors += self._shrinking(left[:count])[0]
            left = left[count:]
        return vectors

    def _shrinking(self, texts: list[str]) -> tuple[list[bytes | None], bool]:
        """Also says whether the texts went through as they were."""
        try:
            return [*self._post(texts)], True
        except Refused as refusal:
            if len(texts) == 1:
                return [self._cut_short(texts[0], refusal)], False
        half = (len(texts) + 1) // 2
        (first, fit), (second, also) = self._shrinking(texts[:half]), self._shrinking(texts[half:])
        if fit and also:  # so it was their number that was refused
            _link(self.services).most_inputs = half
        return first + second, False

    def _cut_short(self, text: str, refusal: Refused) -> bytes | None:
        while len(text := text[: len(text) // 2]) >= SHORTEST_CUT:
            with suppress(Refused):
                return self._post([text])[0]
        try:
            self._post(["hello"])
        except Refused:  # no text is at fault, but a setting
            raise Blocked(refusal.detail) from None
        return None

    def _post(self, texts: list[str]) -> list[bytes]:
        import urllib3

        key = api_key(self.services, "OPENAI_API_KEY")
        if not key and not self.services.env.get("OPENAI_BASE_URL"):
            raise Blocked("The embedding provider has no key. Set OPENAI_API_KEY.")
        body = {"model": self.model, "input": texts, "encoding_format": "base64"}
        try:
            link = _link(self.services)
            reply = link.pool.urlopen(
                "POST",
                link.target,
                body=to_json(body | ({"dimensions": self.dimensions} if self.dimensions else {})),
                headers={"Content-Type": "application/json"}
                | ({"Authorization": f"Bearer {key}"} if key else {}),
                timeout=urllib3.Timeout(total=max(self.deadline - time.monotonic(), 0.001)),
                retries=False,
                redirect=False,
                assert_same_host=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise failure_of(error) from None
        if reply.status != 200:
            raise failure_of(Answered(reply), key)
        try:
            found = {each["index"]: each["embedding"] for each in from_json(reply.data)["data"]}
            return [_packed(found[n]) for n in range(len(texts))]
        except (ValueError, LookupError, TypeError, struct.error):
            raise Blocked("The embedding provider's reply holds no usable vectors.") from None


def _packed(vector: str | list[float]) -> bytes:
    """Some servers send numbers whatever they are asked for."""
    if isinstance(vector, str):
        return base64.b64decode(vector)
    return struct.pack(f"<{len(vector)}f", *vector)
