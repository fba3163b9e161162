"""An installation to inject faults into: its processes, its database, its clock and its log."""

import os
import shutil
import subprocess
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg

from tests import servers
from tests.installation import Installation, wait_until

WORKERS = 3
# libfaketime 0.9.10 breaks the call behind Python's `sleep`, when it leaves the monotonic clock alone.
SLEEP = "import select, time\ntime.sleep = lambda seconds: select.select([], [], [], seconds) and None\n"


def faketime_library():
    """Not its build for threads, whose lock can be held across a fork."""
    found = [
        *Path("/usr/lib").glob("*/faketime/libfaketime.so.1"),
        *Path("/usr").glob("lib*/faketime/libfaketime.so.1"),
    ]
    return found[0] if found else None


class Clock:
    """The time of day for the processes that have `env`. The machine's own is never set."""

    def __init__(self, folder):
        folder.chmod(0o755)  # PostgreSQL may be another user
        self._file = folder / "offset"
        self.set(0)
        (folder / "sitecustomize.py").write_text(SLEEP)
        self.env = {
            "LD_PRELOAD": str(faketime_library()),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_CACHE_DURATION": "0",  # it is read again as each second begins
            "PYTHONPATH": str(folder),
        } | dict.fromkeys(("FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"), "1")

    def set(self, seconds):
        (new := self._file.with_suffix(".new")).write_text(f"{seconds:+}\n")
        new.replace(self._file)


class Stage:
    """On SQLite, or on PostgreSQL and Redis servers of its own. Use it in a `with`."""

    def __init__(self, folder, *, on_postgres, with_clock=False, migrated=None):
        self.folder, self.on_postgres, self._migrated = folder, on_postgres, migrated
        self.postgres = self.redis = self.clock = None
        self._clocked = []
        self._with_clock, self._stack, self._own = with_clock, ExitStack(), threading.local()

    def __enter__(self):
        with ExitStack() as stack:
            if self._with_clock:
                self.clock = Clock(Path(stack.enter_context(TemporaryDirectory(prefix="crowdhub-clock-"))))
            if self.on_postgres:
                self.postgres = servers.Postgres()
                self.postgres.env = self.clock.env if self.clock else {}
                stack.enter_context(self.postgres)
                self.redis = stack.enter_context(servers.Redis())
            urls = (self.postgres.url, self.redis.url) if self.on_postgres else ("", "")
            self.site = Installation(self.folder, *urls)
            stack.callback(self.site.close)
            self.site.home.mkdir()
            if self._migrated and not self.on_postgres:
                shutil.copy(self._migrated, self.site.home)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()
        for pid in self._clocked:  # libfaketime leaves these behind when it is killed
            for name in (f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}"):
                Path("/dev/shm", name).unlink(missing_ok=True)

    def start(self):
        """Its log goes through a pipe, so that a full store does not cut it short."""
        site, plain = self.site, self.site.env
        site.env = plain | (self.clock.env if self.clock else {})
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        site.server = site.spawn("serve", "--port", site.port, "--workers", WORKERS, **options)
        site.env = plain
        self._clocked += [site.server.pid] * self._with_clock
        self.note("started")
        threading.Thread(target=self._copy_log, args=[site.server.stdout], daemon=True).start()

    def wait_until_ready(self):
        wait_until(self.site.is_ready, timeout=120, interval=0.2)

    def note(self, text):
        self._log(f"--- {text}\n")

    def sql(self, statement, *parameters):
        if not self.on_postgres:
            return self.site.sql(statement, *parameters)
        try:
            return self._ask_postgres(statement, parameters)
        except psycopg.OperationalError:  # the connection may be from before a restart
            return self._ask_postgres(statement, parameters)

    def _ask_postgres(self, statement, parameters):
        if not getattr(self._own, "database", None) or self._own.database.closed:
            self._own.database = servers.connect(self.postgres.url)
            self._stack.callback(self._own.database.close)
        cursor = self._own.database.execute(statement.replace("%", "%%").replace("?", "%s"), parameters)
        return cursor.fetchall() if cursor.description else []

    def family(self):
        """The supervisor and all its descendants. No fault signals any other process."""
        return [self.site.server, *self.site.server.children(recursive=True)]

    def parts(self):
        """The supervisor's descendants by role. A role is empty while it is being replaced."""
        parts = {"web": [], "sentinel": [], "cluster": [], "errand": []}
        for child in self.site.server.children():
            with suppress(psutil.NoSuchProcess):
                if any(each.status == psutil.CONN_LISTEN for each in child.net_connections()):
                    parts["web"].append(child)
                elif len(cluster := child.children()) > WORKERS:
                    parts["sentinel"].append(child)
                    parts["cluster"] += cluster
                else:
                    parts["errand"].append(child)
        return parts

    def busy_workers(self):
        pids = {int(name.split(":")[1]) for (name,) in self.sql("SELECT worker FROM runs_step WHERE state = 'running'")}
        return [process for process in self.family() if process.pid in pids]

    def _copy_log(self, pipe):
        with pipe:
            for line in pipe:
                self._log(line)

    def _log(self, text):
        with suppress(FileNotFoundError), (self.folder / "server.log").open("a") as log:
            log.write(text)


def load():
    return os.getloadavg()[0]
