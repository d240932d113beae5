"""Real PostgreSQL and Neo4j servers on loopback. `.ci/install-servers` installs them."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import neo4j
import pg8000.native

from tests.processes import eventually

INSTALLED = Path(__file__).parents[2] / ".servers"

_START_S = 180


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Program:
    """Started by `with`, on a new folder and a free port."""

    user = None
    stop_signal = signal.SIGKILL

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="trivium-test-"))
        self.port, self.password, self.process = free_port(), secrets.token_hex(8), None
        try:
            self.set_up()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "output.log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.folder, user=self.user
            )
        eventually(lambda: self.process.poll() is not None or self.answers(), _START_S)
        assert self.process.poll() is None, log.read_text()

    def kill(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    def process_ids(self):
        return [self.process.pid]

    @contextmanager
    def killed(self):
        self.kill()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Its sockets stay open and say nothing, as behind a network that drops packets."""
        ids = self.process_ids()
        for id_ in ids:
            os.kill(id_, signal.SIGSTOP)
        try:
            yield
        finally:
            for id_ in reversed(ids):
                os.kill(id_, signal.SIGCONT)


class Postgres(Program):
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    stop_signal = signal.SIGQUIT  # a crash, but one that takes its children along

    @property
    def url(self):
        return f"postgresql://trivium:{self.password}@127.0.0.1:{self.port}/postgres"

    @property
    def settings(self):
        return {"catalog_url": self.url}

    def set_up(self):
        debian = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        self.binaries = Path(shutil.which("initdb") or debian).resolve().parent
        (self.folder / "password").write_text(self.password)
        if self.user:
            shutil.chown(self.folder, self.user)
        for program, arguments in {
            # A language's collation, as real servers have, so that relying on order shows.
            self.binaries / "initdb": "-D data -U trivium --pwfile password -A scram-sha-256 "
            "-E UTF8 --locale C --locale-provider icu --icu-locale en --no-sync",
            "openssl": "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost "
            "-keyout data/server.key -out data/server.crt",
        }.items():
            subprocess.run(
                [program, *arguments.split()],
                cwd=self.folder,
                user=self.user,
                check=True,
                capture_output=True,
            )

    def command(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -c ssl=on -c fsync=off -k"
        return [self.binaries / "postgres", *options.split(), self.folder]

    def connect(self):
        return closing(
            pg8000.native.Connection("trivium", "127.0.0.1", "postgres", self.port, self.password)
        )

    def run(self, statement, **parameters):
        with self.connect() as connection:
            return connection.run(statement, **parameters)

    def answers(self):
        try:
            return self.run("SELECT 1")
        except (pg8000.native.Error, OSError):
            return False

    def process_ids(self):
        clients = self.run("SELECT pid FROM pg_stat_activity WHERE application_name = 'trivium'")
        return [self.process.pid, *(id_ for (id_,) in clients)]


class Neo4j(Program):
    heap = "512m"
    transaction_memory = "24m"  # so that a small table shows an unbounded write

    def __init__(self, *java_options):
        self.java_options = java_options

    @property
    def url(self):
        return f"bolt://127.0.0.1:{self.port}"

    @property
    def settings(self):
        return {"neo4j_url": self.url, "neo4j_password": self.password}

    def set_up(self):
        assert (INSTALLED / "neo4j").exists(), "Run .ci/install-servers."
        settings = {
            "server.bolt.enabled": "true",
            "server.bolt.listen_address": f"127.0.0.1:{self.port}",
            "server.bolt.advertised_address": f"127.0.0.1:{self.port}",  # for neo4j:// URLs
            "server.http.enabled": "false",
            "server.https.enabled": "false",
            "server.memory.pagecache.size": "256m",
            "db.memory.transaction.max": self.transaction_memory,
            "db.tx_log.preallocate": "false",
            "dbms.security.auth_enabled": "true",
            "dbms.usage_report.enabled": "false",
        }
        (self.folder / "neo4j.conf").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        self.has_password = False

    def command(self):
        packages = ("java.nio", "java.io", "sun.nio.ch")
        return [
            *("java", f"-Xmx{self.heap}", *self.java_options),
            *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in packages),
            *("-cp", INSTALLED / "neo4j/lib/*", "org.neo4j.server.CommunityEntryPoint"),
            *(f"--home-dir={self.folder}", f"--config-dir={self.folder}", "--console-mode"),
        ]

    @contextmanager
    def session(self, database="neo4j"):
        auth = "neo4j", self.password if self.has_password else "neo4j"
        driver = neo4j.GraphDatabase.driver(self.url, auth=auth, notifications_min_severity="OFF")
        with driver, driver.session(database=database) as session:
            yield session

    def run(self, statement, database="neo4j", **parameters):
        with self.session(database) as session:
            return session.run(statement, parameters).values()

    def plan(self, statement):
        with self.session() as session:
            plan = session.run(f"EXPLAIN {statement}").consume().plan
        return plan["args"]["string-representation"]

    def answers(self):
        try:
            if not self.has_password:
                change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new"
                self.run(change, "system", new=self.password)
                self.has_password = True
            return self.run("RETURN 1")
        except (neo4j.exceptions.DriverError, neo4j.exceptions.TransientError):
            return False
