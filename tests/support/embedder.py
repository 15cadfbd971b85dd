"""An embedding server on loopback, in OpenAI's format. Texts that share words lie close."""

import base64
import re
import struct

from benchmarks.provider_stub import embed
from tests.support.loopback import JsonServer

KEY = "the-embedding-key"


class Embedder(JsonServer):
    def __init__(self):
        super().__init__()
        self.calls = []
        """The body of each request that was answered with vectors."""
        self.dimensions, self.status, self.as_numbers = 1536, 200, False
        self.synonyms = {}
        self.refuses = lambda body: False
        self.meanwhile = lambda body: None
        """Runs before each answer."""

    @property
    def env(self):
        return {
            "EMBEDDING_PROVIDER": "openai",
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
        }

    @property
    def texts(self):
        return [text for call in self.calls for text in call["input"]]

    def reply_to(self, request, body):
        self.meanwhile(body)
        if (status := 400 if self.refuses(body) else self.status) != 200:
            return status, {"error": {"message": f"refused for {KEY}"}}
        self.calls.append(body)
        vectors = [self._vector(text, body) for text in body["input"]]
        return 200, {"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)][::-1]}

    def _vector(self, text, body):
        """Each model has a space of its own."""
        words = [self.synonyms.get(word, word) for word in re.findall(r"\w+", text.lower())]
        size = body.get("dimensions", self.dimensions)
        packed = embed([word + body["model"] for word in words], size)
        if self.as_numbers:
            return struct.unpack(f"<{size}f", packed)
        return base64.b64encode(packed).decode()
