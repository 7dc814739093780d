"""Transactions through the official driver, with each failure as one line that names its cause."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import neo4j
from neo4j import exceptions

from denograph.errors import StoreError
from denograph.graph.stores.neo4j import cypher
from denograph.graph.stores.neo4j.address import Neo4jAddress

Transaction = neo4j.ManagedTransaction
CONNECT_TIMEOUT_SECONDS = 4
# The driver spends this on all members of a cluster, so it must outlast some that are unreachable.
ACQUISITION_TIMEOUT_SECONDS = 3 * CONNECT_TIMEOUT_SECONDS + 2
# How long an established connection retries a transaction while the server is unavailable.
RETRY_TIMEOUT_SECONDS = 20


def _iterate_causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield `error`, and recursively its causes and the members of its exception groups."""
    if error is not None:
        yield error
        for nested_error in (*getattr(error, "exceptions", ()), error.__cause__):
            yield from _iterate_causes(nested_error)


def _diagnose_connection_failure(error: Exception) -> str:
    causes = list(_iterate_causes(error))
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return "its certificate is not trusted. For a self-signed one, use a +ssc scheme"
    if any(isinstance(cause, ssl.SSLError) for cause in causes):
        return "it does not support TLS. Use the scheme without +s or +ssc"
    if any("looks like HTTP" in str(cause) for cause in causes):
        return "that port serves HTTP. Use the Bolt port, usually 7687"
    return "check that it is running, the address, and whether its scheme needs +s"


class Neo4jConnection:
    """A connection pool for one database. Every method reports a driver error as a `StoreError`.

    Args:
        address: The server, database and credentials. The first connection is not retried, so that
            a wrong address fails at once.

    Raises:
        StoreError: The server is unreachable, rejects the credentials, or lacks the database.
    """

    def __init__(self, address: Neo4jAddress) -> None:
        self.address, self._auth, self._database = address, address.auth, address.database
        with self._translate_errors():
            self._driver: neo4j.Driver | None = neo4j.GraphDatabase.driver(
                address.uri,
                auth=self._auth,
                connection_timeout=CONNECT_TIMEOUT_SECONDS,
                connection_acquisition_timeout=ACQUISITION_TIMEOUT_SECONDS,
                max_transaction_retry_time=RETRY_TIMEOUT_SECONDS,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        try:
            with self._open_session() as session:
                home_database = session.run(cypher.PING).consume().database
                self._database = self._database or home_database
        except BaseException:
            self.close()
            raise

    def _format_error(self, error: Exception) -> str:
        server, code = f"Neo4j at {self.address.uri}", getattr(error, "code", None) or ""
        if isinstance(error, exceptions.AuthError) or code.endswith("AuthenticationRateLimit"):
            if self._auth is None:
                return f"{server} needs a password. Set NEO4J_USERNAME and NEO4J_PASSWORD"
            return (
                f"{server} refused the user name or password. "
                "Check NEO4J_USERNAME and NEO4J_PASSWORD"
            )
        if code.endswith("DatabaseNotFound"):
            return f"{server} has no database {self._database!r}. Check NEO4J_DATABASE"
        if isinstance(error, exceptions.Neo4jError):
            return f"{server} returned an error: {' '.join(str(error.message).split())[:300]}"
        if isinstance(error, exceptions.ConfigurationError):
            return f"cannot use {server}: {' '.join(str(error).split())}"
        return f"cannot reach {server}: {_diagnose_connection_failure(error)}"

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.Neo4jError, exceptions.DriverError, UnicodeError) as error:
            raise StoreError(self._format_error(error)) from None

    @contextmanager
    def _open_session(self) -> Iterator[neo4j.Session]:
        if (driver := self._driver) is None:
            raise StoreError(f"the graph {self.address} is closed")
        # In a cluster, the bookmarks keep a later read from seeing an earlier state.
        bookmark_manager = driver.execute_query_bookmark_manager
        with (
            self._translate_errors(),
            driver.session(
                database=self._database,
                bookmark_manager=bookmark_manager,
                default_access_mode=neo4j.READ_ACCESS,
                fetch_size=-1,
            ) as session,
        ):
            yield session

    def execute_write[Result](self, work: Callable[[Transaction], Result]) -> Result:
        """Call a function in a write transaction, retrying transient failures.

        Args:
            work: It must be idempotent, because it may run again even after it was committed.

        Returns:
            The result of `work`.
        """
        with self._open_session() as session:
            return session.execute_write(work)

    def run_read(self, statement: str, /, **parameters: Any) -> list[list[Any]]:
        """Run a read-only `statement`, retrying transient failures, and return its rows."""
        with self._open_session() as session:
            try:
                # One round trip, whereas the managed transaction that can retry takes three.
                return session.run(statement, parameters).values()
            except (exceptions.Neo4jError, exceptions.DriverError) as error:
                if not error.is_retryable():
                    raise
            return session.execute_read(
                lambda transaction: transaction.run(statement, parameters).values()
            )

    def run_write(self, statement: str, /, **parameters: Any) -> list[list[Any]]:
        """Run an idempotent Cypher `statement` in a write transaction, and return its rows."""
        return self.execute_write(
            lambda transaction: transaction.run(statement, parameters).values()
        )

    def close(self) -> None:
        """Close the driver. Calling this again does nothing."""
        driver, self._driver = self._driver, None
        if driver is not None:
            driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
