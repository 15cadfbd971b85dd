"""The part of Turbopuffer's API that Satchel uses, on loopback, with an exact search.

It follows the routes and types of the `turbopuffer` client, and refuses whatever else it is sent.
"""

import base64
import re

import numpy as np

from tests.support.loopback import JsonServer

KEY = "the-mirror-key"
ROUTE = re.compile(r"/v2/namespaces/([A-Za-z0-9_.-]{1,128})(/query)?(\?stainless_overload=\w+)?")
MOST_ROWS = 10_000


class Refusal(Exception):
    pass


class Turbopuffer(JsonServer):
    def __init__(self):
        super().__init__()
        self.namespaces = {}
        self.bodies = []
        self.status = 200
        self.meanwhile = lambda: None
        """Runs before each answer."""

    @property
    def env(self):
        return {
            "MIRROR_PROVIDER": "turbopuffer",
            "MIRROR_URL": self.url,
            "TURBOPUFFER_API_KEY": KEY,
        }

    def reply_to(self, request, body):
        try:
            return 200, self._answer(request, body)
        except Refusal as refusal:
            return refusal.args[0], {"status": "error", "error": "refused"}

    def _answer(self, request, body):
        self.bodies.append(body)
        self.meanwhile()
        _require(self.status == 200, self.status)
        _require(request.headers["Authorization"] == f"Bearer {KEY}", 401)
        _require(route := ROUTE.fullmatch(request.path))
        name, querying, _ = route.groups()
        _require(name in self.namespaces or "upsert_columns" in body, 404)
        if request.command == "DELETE":
            del self.namespaces[name]
            return {"status": "ok"}
        rows = self.namespaces.setdefault(name, {})
        if not querying:
            return _write(rows, **body)
        if "queries" in body:
            return {"results": [_query(rows, **query) for query in body["queries"]]}
        return _query(rows, **body)


def _write(rows, upsert_columns=None, distance_metric=None, deletes=()):
    if upsert_columns:
        _require(distance_metric == "cosine_distance")
        vectors = [np.frombuffer(base64.b64decode(v), "<f4") for v in upsert_columns["vector"]]
        _require(len({len(vector) for vector in (*vectors, *rows.values())}) == 1)
        rows.update(zip(upsert_columns["id"], vectors, strict=True))
    for id in deletes:
        rows.pop(id, None)
    return {"status": "OK"}


def _query(rows, rank_by=None, top_k=0, filters=None, aggregate_by=None):
    _require(top_k <= MOST_ROWS)
    match rank_by, filters, aggregate_by:
        case None, None, dict() if all(each == ["Count"] for each in aggregate_by.values()):
            return {"aggregations": dict.fromkeys(aggregate_by, len(rows))}
        case None, ["id", "In", ids], dict():
            return _query({id: rows[id] for id in ids if id in rows}, aggregate_by=aggregate_by)
        case ["id", "asc"], ["id", "Gt", after], None:
            return {"rows": [{"id": id} for id in sorted(rows) if id > after][:top_k]}
        case ["vector", "ANN", asked], None, None:
            _require(all(len(vector) == len(asked) for vector in rows.values()))
            asked = np.array(asked) / np.linalg.norm(asked)
            apart = sorted((1 - v @ asked / np.linalg.norm(v), id) for id, v in rows.items())
            return {"rows": [{"id": id, "$dist": float(far)} for far, id in apart[:top_k]]}
    raise Refusal(400)


def _require(condition, status=400):
    if not condition:
        raise Refusal(status)
