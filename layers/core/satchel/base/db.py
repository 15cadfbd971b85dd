"""Sends statements to Postgres, a batch to a round trip."""

import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import psycopg

from satchel.base import doorbell, revision
from satchel.base.connect import Connection, DatabaseSettings, Row, connect
from satchel.base.errors import BY_STATUS, Invalid, SatchelError, Unavailable
from satchel.base.pipeline import Pipeline
from satchel.base.pipeline import Sql as Sql
from satchel.base.services import Services, service

REFUSED = "SA"
"""`refuse(status, code, detail)` in SQL raises this class, followed by the status."""
ATTEMPTS = 5
# A frozen function is not told when its connection is dropped, so an older one is not reused.
TRUSTED_IDLE_SECONDS = 60


class Database:
    """One autocommit connection. The statements of a batch commit together or not at all."""

    def __init__(self, services: Services) -> None:
        self.services = services
        self.guards: list[Sql] = []
        """Checks that go out ahead of the next batch, and so cost no round trip of their own."""
        self._pipeline: Pipeline | None = None
        self._setups: list[Callable[[Services, Connection], None]] = []
        self._lock = threading.RLock()
        self._used = self._supported_until = 0.0
        self._in_transaction = self._begun = False
        self._rings: set[tuple[str, int]] = set()

    def run(self, *statements: Sql, more: Iterable[Iterable[Sql]] = ()) -> list[list[Row]]:
        """The rows of each statement.

        `more` yields further parts of the same batch. Postgres runs each while the next is made,
        so give it what is slow to prepare. It must not use the database itself.
        """
        with self._lock:
            opening = [Sql("BEGIN")] if self._in_transaction and not self._begun else []
            recheck = time.monotonic() >= self._supported_until
            support = [Sql(revision.REQUIRE_SUPPORT)] if recheck else []
            batch = [*opening, *support, *self.guards, *statements]
            ahead = len(batch) - len(statements)
            results = self._send(batch, more)
            self.guards = []
            if recheck:
                self._supported_until = time.monotonic() + revision.RECHECK_SECONDS
            for statement, rows in zip(batch, results, strict=True):
                if statement.rings:
                    self._rings.update((row["queue"], row["delay"]) for row in rows)
            if not self._in_transaction:
                self._ring()
            return results[ahead:]

    def rows(self, *statements: Sql) -> list[Row]:
        """The rows of the last statement."""
        return self.run(*statements)[-1]

    def first(self, *statements: Sql) -> Row | None:
        """The first row of the last statement."""
        return next(iter(self.rows(*statements)), None)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Joins several batches, to read, decide and write. Make no network call inside it.

        BEGIN rides with the first batch, and COMMIT costs a round trip. An inner block joins the
        outer one.
        """
        with self._lock:
            if self._in_transaction:
                yield
                return
            self._in_transaction = True
            try:
                yield
                if self._begun:
                    self._send([Sql("COMMIT")])
            except BaseException:
                self._rings.clear()
                if self._begun and self._pipeline:
                    with suppress(psycopg.Error):
                        self._pipeline.connection.rollback()
                raise
            finally:
                self._in_transaction = self._begun = False
            self._ring()

    def adapt(self, setup: Callable[[Services, Connection], None]) -> None:
        """Has `setup` register its types on this connection, and on each that replaces it."""
        with self._lock:
            if setup not in self._setups:
                setup(self.services, self._live().connection)
                self._setups.append(setup)

    def close(self) -> None:
        if self._pipeline:
            self._pipeline.connection.close()
            self._pipeline = None

    def _live(self) -> Pipeline:
        """A dead connection is replaced, unless a transaction has begun on it."""
        trusted = time.monotonic() - self._used < TRUSTED_IDLE_SECONDS
        if self._pipeline is None or not (self._begun or (trusted and self._pipeline.alive())):
            self.close()
            # Behind a pooler, a prepared statement would tie this client to one server connection.
            pooled = self.services.settings(DatabaseSettings).pooled
            connection = connect(self.services)
            for setup in self._setups:
                setup(self.services, connection)
            self._pipeline = Pipeline(connection, prepare=not pooled)
        self._used = time.monotonic()
        return self._pipeline

    def _send(self, batch: list[Sql], more: Iterable[Iterable[Sql]] = ()) -> list[list[Row]]:
        """The parts of `more` join `batch` as they go out, for its rings and for a resend."""
        attempt, rest = 0, _joining(batch, more) if more else ()
        while True:
            pipeline = self._live()
            self._begun = self._in_transaction
            try:
                return pipeline.exchange(batch, rest)
            except psycopg.Error as error:
                attempt += 1
                # Only a batch that the server is known to have rolled back is sent again.
                if _outdated(error):
                    pipeline.connection.close()
                if _undone(error) and attempt < ATTEMPTS and not self._in_transaction:
                    time.sleep(random.random() * 0.01 * attempt)
                elif refusal := _refusal(error):
                    raise refusal from error
                else:
                    raise

    def _ring(self) -> None:
        while self._rings:
            doorbell.ring(self.services, *self._rings.pop())


@service
def database(services: Services) -> Database:
    return Database(services)


def _joining(batch: list[Sql], parts: Iterable[Iterable[Sql]]) -> Iterator[Sequence[Sql]]:
    for part in map(list, parts):
        batch += part
        yield part


def _outdated(error: psycopg.Error) -> bool:
    """A migration has changed the columns of a statement that this connection prepared."""
    return error.diag.source_function == "RevalidateCachedQuery"


def _undone(error: psycopg.Error) -> bool:
    lost_a_race = psycopg.errors.DeadlockDetected, psycopg.errors.SerializationFailure
    return isinstance(error, lost_a_race) or _outdated(error)


def _refusal(error: psycopg.Error) -> SatchelError | None:
    state = error.sqlstate or ""
    if state.startswith(REFUSED):
        detail = error.diag.message_primary or ""
        return BY_STATUS[int(state.removeprefix(REFUSED))](detail, code=error.diag.message_hint)
    if isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
        return Invalid("A value is out of range, or holds a character that cannot be stored.")
    if _undone(error):
        return Unavailable("The write met another and was not made. Send it again.", code="busy")
    if isinstance(error, psycopg.OperationalError):
        return Unavailable("The database did not answer in time.", code="database_unavailable")
    return None
