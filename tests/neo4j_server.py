"""A Neo4j Community server on loopback, or the running server at NEO4J_TEST_URI.

Its version is NEO4J_TEST_VERSION, or that of compose.yaml, whose memory sizes it also uses.
"""

import os
import re
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from denograph import StoreError
from denograph.graph.stores.neo4j.address import parse_address
from denograph.graph.stores.neo4j.connection import Neo4jConnection

COMPOSE_FILE = (Path(__file__).parents[1] / "compose.yaml").read_text()
VERSION = os.environ.get("NEO4J_TEST_VERSION") or re.search(r"neo4j:([\d.]+)", COMPOSE_FILE)[1]
HEAP_SIZE = re.search(r"heap_max__size: (\w+)", COMPOSE_FILE)[1]
PAGE_CACHE_SIZE = re.search(r"pagecache_size: (\w+)", COMPOSE_FILE)[1]
IS_VERSION_5 = VERSION.startswith("5.")
MAIN_CLASS = f"org.neo4j.server.{'CommunityEntryPoint' if IS_VERSION_5 else 'Neo4jCommunity'}"
START_TIMEOUT_SECONDS = 180
SETTINGS = {
    "server.default_listen_address": "127.0.0.1",
    "server.http.enabled": "false",
    "server.memory.pagecache.size": PAGE_CACHE_SIZE,
    "db.tx_log.preallocate": "false",
    # The server must contact nothing outside this machine.
    "dbms.usage_report.enabled": "false",
    "server.bolt.telemetry.enabled": "false",
    "client.allow_telemetry": "false",
    "dbms.fleet_manager.enabled": "false",
    "server.fleet_discovery.enabled": "false",
    # As in the configuration that Neo4j ships. Version 5 lacks this and the fleet settings.
    "db.query.default_language": "CYPHER_25",
    "server.config.strict_validation.enabled": "false" if IS_VERSION_5 else "true",
}
# As in Neo4j's start script.
JVM_OPTIONS = [
    f"-Xmx{HEAP_SIZE}",
    "-XX:+UseG1GC",
    *(
        f"--add-opens=java.base/{name}=ALL-UNNAMED"
        for name in ("java.nio", "java.io", "sun.nio.ch")
    ),
]


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fetch_jars():
    """Return the directory of the server's jars, which Maven downloads on the first call."""
    directory = user_cache_path("denograph-tests", ensure_exists=True) / f"neo4j-{VERSION}"
    with FileLock(f"{directory}.lock"):
        if not directory.exists():
            partial_directory = Path(f"{directory}.partial")
            command = ["mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies"]
            command += ["--file", Path(__file__).with_name("neo4j_pom.xml")]
            command += [f"-Dneo4j.version={VERSION}", f"-DoutputDirectory={partial_directory}"]
            subprocess.run(command, check=True)
            partial_directory.rename(directory)
    return directory


class Neo4jServer:
    """A running server, with the environment variables that connect to it."""

    is_local = False

    def __init__(self, uri, user, password):
        self.uri, self.user, self.password = uri, user, password
        self.environment = {"NEO4J_URI": uri, "NEO4J_USERNAME": user, "NEO4J_PASSWORD": password}

    def open_connection(self):
        credentials = f"://{self.user}:{self.password}@"
        return Neo4jConnection(parse_address(self.uri.replace("://", credentials)))

    def run_statement(self, statement, **parameters):
        with self.open_connection() as connection:
            return connection.run_write(statement, **parameters)


class LocalNeo4jServer(Neo4jServer):
    """A child process with its home in `directory`, which tests may kill and restart."""

    is_local = True

    def __init__(self, directory):
        self._directory, self._process = directory, None
        self._java = ["java", *JVM_OPTIONS, "-cp", fetch_jars() / "*"]
        self._port = find_free_port()
        host = f"127.0.0.1:{self._port}"
        super().__init__(f"neo4j://{host}", "neo4j", "correct-horse")
        addresses = {"server.bolt.listen_address": host, "server.bolt.advertised_address": host}
        (directory / "conf").mkdir()
        (directory / "conf/neo4j.conf").write_text(
            "".join(f"{key}={value}\n" for key, value in (SETTINGS | addresses).items())
        )
        self.run_admin("dbms", "set-initial-password", self.password)

    def run_admin(self, *arguments, working_directory=None):
        """Run `neo4j-admin`."""
        variables = {"NEO4J_HOME": self._directory, "NEO4J_CONF": self._directory / "conf"}
        result = subprocess.run(
            [*self._java, "org.neo4j.cli.AdminTool", *arguments],
            cwd=working_directory or self._directory,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]

    def start(self):
        command = [*self._java, MAIN_CLASS]
        command += [f"--home-dir={self._directory}", f"--config-dir={self._directory / 'conf'}"]
        (log_path := self._directory / "logs/neo4j.log").parent.mkdir(exist_ok=True)
        with log_path.open("a") as log_file:
            self._process = subprocess.Popen(
                command, cwd=self._directory, stdout=log_file, stderr=log_file
            )
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, StoreError):
                # The port is probed first, because the driver logs each failed connection.
                socket.create_connection(("127.0.0.1", self._port)).close()
                return self.open_connection().close()
            time.sleep(0.1)
        self.kill()
        raise RuntimeError(f"Neo4j did not start:\n{log_path.read_text()}")

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()


@contextmanager
def create_local_server():
    """Yield a server that has never been started, and remove it afterwards."""
    with tempfile.TemporaryDirectory() as directory:
        server = LocalNeo4jServer(Path(directory))
        try:
            yield server
        finally:
            server.kill()


@contextmanager
def run_neo4j_server():
    """Yield the server at NEO4J_TEST_URI, or else a local one that is removed afterwards."""
    if uri := os.environ.get("NEO4J_TEST_URI"):
        user = os.environ.get("NEO4J_USERNAME", "neo4j")
        yield Neo4jServer(uri, user, os.environ.get("NEO4J_PASSWORD", ""))
        return
    with create_local_server() as server:
        server.start()
        yield server
