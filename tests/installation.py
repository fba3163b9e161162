"""A home of its own, used as a researcher would: through the `crowdhub` command and real server processes."""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil

from tests import servers
from tests.servers import free_port, wait_until

PASSWORD = "a long test password"
SHARED = Path(__file__).parents[2] / "shared"


class Installation:
    def __init__(self, folder, database_url=None, redis_url=None):
        """On the servers that the tests run on, if any, unless others are named. "" means SQLite, or no Redis."""
        self.folder, self.home = folder, folder / "home"
        self._own_database = None
        if database_url is None and (server := os.environ.get(servers.DATABASE_VARIABLE)):
            database_url = self._own_database = servers.create_database(server)
        self.env = os.environ | {
            "CROWDHUB_HOME": str(self.home),
            "DJANGO_SETTINGS_MODULE": "crowdhub.settings",
            "DATABASE_URL": database_url or "",
            "REDIS_URL": os.environ.get(servers.REDIS_VARIABLE, "") if redis_url is None else redis_url,
        }
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.server = None
        self._started, self._others = [], []

    def another_machine(self, name):
        """On the same database and Redis, with a home of its own that holds only the secret key."""
        other = Installation(self.folder / name, self.env["DATABASE_URL"], self.env["REDIS_URL"])
        other.home.mkdir(parents=True)
        shutil.copy(self.home / "secret_key", other.home)
        self._others.append(other)
        return other

    def write(self, name, content):
        """Text as it is, and anything else as JSON."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def spawn(self, *arguments, signalled=(), **options):
        program = ["tests.signalled", *signalled] if signalled else ["crowdhub"]
        process = psutil.Popen(
            [sys.executable, "-m", *map(str, [*program, *arguments])], env=self.env, text=True, **options
        )
        self._started.append(process)
        return process

    def command(self, *arguments):
        process = self.spawn(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        stdout, stderr = process.communicate(timeout=150)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def report(self, *arguments):
        done = self.command(*arguments, "--json")
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)

    def detach(self, blocks, *options, name="Study"):
        file = self.write(f"{name}.json", {"name": name, "blocks": blocks})
        return self.report("run", file, "--detach", *options)["run"]

    def python(self, script):
        """Runs a script on this home with Django set up, and gives what it printed."""
        script = f"from crowdhub.startup import open_home\nopen_home()\n{script}"
        done = subprocess.run([sys.executable, "-c", script], env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def sql(self, statement, *parameters):
        """With ? for each parameter, on either database."""
        if url := self.env["DATABASE_URL"]:
            with servers.connect(url) as database:
                cursor = database.execute(statement.replace("%", "%%").replace("?", "%s"), parameters)
                return cursor.fetchall() if cursor.description else []
        with closing(sqlite3.connect(self.home / "crowdhub.sqlite3", timeout=30)) as database, database:
            return database.execute(statement, parameters).fetchall()

    def serve(self, *options, command="serve"):
        with (self.folder / "server.log").open("a") as log:
            self.server = self.spawn(command, "--port", self.port, *options, stdout=log, stderr=log)
        wait_until(self.is_ready)

    def is_ready(self):
        assert self.server.poll() is None, self.log
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", trust_env=False).status_code == 200

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    def printed_link(self):
        return wait_until(lambda: re.findall(r"link:\s+(http\S+)", self.log))[-1]

    def sign_in(self, page, username="admin", superuser=True):
        """Signs a browser page in, creating the account if it is new."""
        page.goto(
            self.url
            + self.python(
                "from django.contrib.auth.models import User\n"
                "from crowdhub.accounts.links import sign_in_path\n"
                f"user = User.objects.filter(username={username!r}).first() or User.objects.create_user(\n"
                f"    {username!r}, password={PASSWORD!r}, is_superuser={superuser}, is_staff={superuser})\n"
                "print(sign_in_path(user))"
            )
        )
        return page

    def kill(self, process=None):
        """kill -9 of a process that this installation started (the server by default), with all its descendants."""
        process = process or self.server
        with suppress(psutil.NoSuchProcess):
            for member in [process, *process.children(recursive=True)]:
                self.kill_one(member)
        process.wait()
        wait_until(self._port_is_free if process is self.server else lambda: True)

    def kill_one(self, process):
        with suppress(psutil.NoSuchProcess):
            process.kill()

    def have_ended(self, processes):
        def has_ended(process):
            with suppress(psutil.NoSuchProcess):
                return process.status() == psutil.STATUS_ZOMBIE
            return True

        return all(map(has_ended, processes))

    def close(self):
        for process in self._started:
            if process.poll() is None:
                self.kill(process)
        for other in self._others:
            other.close()
        if self._own_database:
            servers.drop_database(self._own_database)

    def _port_is_free(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) != 0
