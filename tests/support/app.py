"""The deployed handlers in the test's own process, with workers that run only when it says."""

import threading
import time

import httpx
import psycopg
from psycopg.rows import dict_row

from satchel.access import keys
from satchel.access.scope import ADMIN, Scope
from satchel.base.db import database
from satchel.base.doorbell import doorbell
from satchel.base.errors import SatchelError, Unavailable
from satchel.base.invoke import invoker
from satchel.base.services import Services
from satchel.context import Context
from satchel_functions.runtime.errors import respond_to
from satchel_functions.runtime.tables import workers
from satchel_functions.runtime.worker import Queue
from satchel_local.stack import events, gateway, runner


class App:
    def __init__(self, env, minio):
        self.env, self.minio = env, minio
        self.rings = []
        """The (queue, delay) of each doorbell not yet answered. Tests may drop or double them."""
        self.provided = {}
        """Services to swap, by accessor. Set them before the first request."""
        self._seen_objects = set()
        self._idle, self._all, self._lock = [], [], threading.Lock()

    def token(self, workspace=None, peer=None, session=None, expires_at=None):
        scope = Scope(admin=not workspace, workspace=workspace, peer=peer, session=session)
        return keys.mint(self.env["AUTH_JWT_SECRET"], scope, expires_at)

    def client(self, workspace=None, peer=None, session=None):
        """An HTTP client with an admin's token, or a narrower one. Threads may share it."""
        return httpx.Client(
            transport=httpx.MockTransport(self._serve),
            base_url="http://satchel.test",
            headers={"Authorization": f"Bearer {self.token(workspace, peer, session)}"},
        )

    def context(self, workspace="", scope=ADMIN):
        """For calling a feature directly."""
        return Context(self._new_services(), scope, time.monotonic() + 300, workspace)

    def sql(self, text, params=None):
        with psycopg.connect(self.env["DATABASE_URL"], row_factory=dict_row) as connection:
            cursor = connection.execute(text, params)
            return cursor.fetchall() if cursor.description else None

    def objects(self):
        pages = self.minio.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.env["STORAGE_BUCKET"], Prefix=self.env["STORAGE_PATH_PREFIX"] + "/"
        )
        return [item for page in pages for item in page.get("Contents", ())]

    def work(self, *only):
        """Delivers storage events and due doorbells until all is quiet. `only` names queues."""
        for _ in range(200):
            delivered = not only and self.deliver_storage_events()
            due = {q for q, delay in self.rings if delay <= 0 and (not only or q in only)}
            self.rings[:] = [(q, delay) for q, delay in self.rings if q not in due or delay > 0]
            for queue in sorted(due):
                self.ring(queue)
            if not due and not delivered:
                return
        raise AssertionError("the workers never came to rest")

    def ring(self, queue):
        [worker] = [
            w for w in workers().values() if isinstance(w.source, Queue) and w.source.name == queue
        ]
        assert self.invoke(worker.name, events.sqs_event(queue)) == {"batchItemFailures": []}

    def deliver_storage_events(self):
        new = {
            (o["Key"], o["Size"], o["LastModified"]) for o in self.objects()
        } - self._seen_objects
        self._seen_objects |= new
        for key, size, _ in sorted(new):
            for worker in events.object_workers(self.env["STORAGE_PATH_PREFIX"], key):
                event = events.object_created_event(self.env["STORAGE_BUCKET"], key, size)
                self.invoke(worker.name, event)
        return bool(new)

    def advance(self, seconds):
        """Moves the job table's clock and the delayed doorbells on."""
        ago = {"by": f"{seconds} seconds"}
        self.sql("UPDATE jobs SET due_at = due_at - %(by)s::interval", ago)
        self.sql("UPDATE job_queues SET rung_for = rung_for - %(by)s::interval", ago)
        self.rings[:] = [(queue, delay - seconds) for queue, delay in self.rings]

    def invoke(self, name, event):
        [(kind, value)] = self._frames(name, event)
        if kind == "error":
            raise Unavailable(value)
        return value

    def databases(self):
        for db in map(database, self._all):
            db.guards = []  # a refused request leaves its own, until the next invocation
            yield db

    def close(self):
        for db in self.databases():
            db.close()

    def _new_services(self):
        services = Services(self.env)
        services.provide(doorbell, lambda queue, delay: self.rings.append((queue, delay)))
        services.provide(invoker, lambda name, payload, seconds: self.invoke(name, payload))
        for accessor, instance in self.provided.items():
            services.provide(accessor, instance)
        self._all.append(services)
        return services

    def _frames(self, name, event):
        with self._lock:
            services = self._idle.pop() if self._idle else self._new_services()
        try:
            return list(runner.invoke(services, name, event))
        finally:
            self._idle.append(services)

    def _serve(self, request):
        path, _, query = request.url.raw_path.decode().partition("?")
        try:
            route, event = gateway.to_event(
                request.method, path, query, dict(request.headers), request.read()
            )
        except SatchelError as refusal:
            reply = respond_to(refusal)
            return httpx.Response(reply.status, headers=reply.headers, content=reply.body)
        (kind, first), *rest = self._frames(route.name, event)
        streamed = b"".join(chunk for kind, chunk in rest if kind == "chunk")
        body = streamed if kind == "head" else gateway.from_result(first).body
        return httpx.Response(first["statusCode"], headers=first["headers"], content=body)


def ok(reply, status=None):
    """The JSON of a reply that must have succeeded, or have had `status`."""
    assert reply.status_code == status if status else reply.is_success, reply.text
    return reply.json() if reply.content else None


def say(api, session, *turns):
    """Posts `(peer, text)` pairs, or whole messages, to a session's path. Returns the messages."""
    messages = [t if isinstance(t, dict) else {"peer_id": t[0], "content": t[1]} for t in turns]
    return ok(api.post(f"{session}/messages", json={"messages": messages}), 201)
