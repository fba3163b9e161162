"""Real PostgreSQL and Redis servers on loopback, in temporary folders.

    python -m tests.servers pytest tests/runs/engine

starts both, and runs the command with the tests on them.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil

DATABASE_VARIABLE, REDIS_VARIABLE = "CROWDHUB_TEST_DATABASE_URL", "CROWDHUB_TEST_REDIS_URL"


def wait_until(check, timeout=60, interval=0.05):
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up after {timeout} s"
        time.sleep(interval)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def postgres_program(name):
    debians = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    return str(debians[-1]) if debians else shutil.which(name)


def connect(url):
    import psycopg

    return psycopg.connect(url, autocommit=True, cursor_factory=psycopg.ClientCursor)


def create_database(server_url, like=None):
    """Gives its address. `like` is the address of one to copy."""
    name = f"crowdhub_{uuid.uuid4().hex}"
    with connect(server_url) as server:
        server.execute(f"CREATE DATABASE {name}" + (f" TEMPLATE {urlsplit(like).path[1:]}" if like else ""))
    return urlsplit(server_url)._replace(path=f"/{name}").geturl()


def drop_database(url):
    with connect(urlsplit(url)._replace(path="/postgres").geturl()) as server:
        server.execute(f"DROP DATABASE IF EXISTS {urlsplit(url).path[1:]} WITH (FORCE)")


class Server:
    """Use it in a `with`. `stop` and `start` keep its port and its folder."""

    owner, env = {}, {}
    polite_signal = signal.SIGTERM

    def __init__(self):
        self.folder, self.port, self.process = Path(tempfile.mkdtemp(prefix="crowdhub-server-")), free_port(), None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        with (self.folder / "log").open("a") as log:
            options = {"cwd": self.folder, "env": os.environ | self.env, **self.owner}
            self.process = psutil.Popen(self.command(), stdout=log, stderr=log, **options)
        wait_until(self._is_ready)

    def stop(self, crash=False):
        if self.process.poll() is None:
            self.resume()
            self.process.send_signal(self.crash_signal if crash else self.polite_signal)
            self.process.wait(60)

    def restart(self, crash=False):
        self.stop(crash)
        self.start()

    def pause(self):
        self._signal_all(signal.SIGSTOP)

    def resume(self):
        self._signal_all(signal.SIGCONT)

    def _signal_all(self, number):
        for process in [self.process, *self.process.children()]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def _is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return self.answers()


class Postgres(Server):
    """`durable` commits wait for the disk, which a test needs only if it times them."""

    owner = {"user": "postgres"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
    polite_signal, crash_signal = signal.SIGINT, signal.SIGQUIT

    def __init__(self, durable=False):
        super().__init__()
        self.durable, self.url = durable, f"postgresql://crowdhub@127.0.0.1:{self.port}/postgres"
        if self.owner:
            shutil.chown(self.folder, "postgres")
        options = ["-D", "data", "-U", "crowdhub", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        initdb = [postgres_program("initdb"), *options]
        subprocess.run(initdb, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self.owner)

    def command(self):
        options = [
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
            "-N",
            "300",
            "-c",
            "timezone=UTC",
            *([] if self.durable else ["-F"]),
        ]
        return [postgres_program("postgres"), "-D", "data", *options]

    def answers(self):
        import psycopg

        with suppress(psycopg.OperationalError), connect(self.url):
            return True


class Redis(Server):
    """It saves nothing, so a restart empties it."""

    crash_signal = signal.SIGKILL

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def client(self):
        import redis

        return redis.Redis.from_url(self.url)

    def flush(self):
        with self.client() as client:
            client.flushall()

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def on_servers(durable=False):
    """Within it, every `Installation` has a database of its own on a new PostgreSQL, and uses a new Redis."""
    if not (postgres_program("initdb") and shutil.which("redis-server")):
        sys.exit("This needs PostgreSQL and Redis. On Debian or Ubuntu: sudo apt install postgresql redis-server")
    with Postgres(durable) as postgres, Redis() as redis, patch.dict(os.environ):
        os.environ |= {DATABASE_VARIABLE: postgres.url, REDIS_VARIABLE: redis.url}
        yield


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with on_servers():
        sys.exit(subprocess.run(sys.argv[1:]).returncode)
