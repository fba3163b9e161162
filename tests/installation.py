"""A home of its own, used as a researcher would: through the `crowdhub` command and real server processes."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil

PASSWORD = "a long test password"
SHARED = Path(__file__).parents[2] / "shared"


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


class Installation:
    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        self.env = {**os.environ, "CROWDHUB_HOME": str(self.home), "DJANGO_SETTINGS_MODULE": "crowdhub.settings"}
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.server = None
        self._started = []

    def write(self, name, content):
        """Text as it is, and anything else as JSON."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def spawn(self, *arguments, **options):
        process = psutil.Popen(
            [sys.executable, "-m", "crowdhub", *map(str, arguments)], env=self.env, text=True, **options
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

    def _port_is_free(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) != 0
