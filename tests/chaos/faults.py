"""The faults. Each is a function that returns when its fault has ended, and signals only the stage's own processes."""

import resource
import signal
import threading
import time
from contextlib import suppress
from functools import partial

import psutil

from tests.installation import wait_until
from tests.prolific import Fault

FULL_BYTES = 40_000  # SQLite's log is soon longer, and a shell command's scratch files are not
REFUSE_WRITES = """
CREATE FUNCTION no_space() RETURNS trigger AS $$ BEGIN
  IF random() * 100 < (SELECT last_value FROM share_refused) THEN
    RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
  END IF;
  RETURN NEW;
END $$ LANGUAGE plpgsql;
CREATE SEQUENCE share_refused MINVALUE 0 START 0;
DO $$ DECLARE name text; BEGIN
  FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' LOOP
    EXECUTE format('CREATE TRIGGER space BEFORE INSERT OR UPDATE ON %I FOR EACH ROW EXECUTE FUNCTION no_space()', name);
  END LOOP;
END $$
"""


class Faults:
    def __init__(self, stage, workload, draws, *, brief=False):
        """`brief` faults never outlast a lease."""
        self.stage, self.workload, self.draws, self._brief = stage, workload, draws, brief
        self.kinds = {
            "kill -9 web": partial(self.kill, "web"),
            "kill -9 busy worker": partial(self.kill, "busy"),
            "kill -9 other part of django-q": partial(self.kill, "cluster"),
            "kill -9 supervisor": partial(self.kill_server, whole=False),
            "kill -9 everything": partial(self.kill_server, whole=True),
            "kill -9 in a call to Prolific": self.kill_in_a_call,
            "pause web": partial(self.pause, "web"),
            "pause busy worker": partial(self.pause, "busy"),
            "pause supervisor": partial(self.pause, "supervisor"),
            "pause everything": partial(self.pause, "everything"),
            "duplicate delivery": self.deliver_twice,
            "full store": self.fill_postgres if stage.on_postgres else self.fill_sqlite,
        }
        if stage.clock:
            self.kinds |= {"clock ahead": partial(self.jump, 1), "clock behind": partial(self.jump, -1)}
        if stage.on_postgres:
            self.kinds |= {
                "PostgreSQL restart": partial(self.restart, stage.postgres, crash=False),
                "PostgreSQL crash": partial(self.restart, stage.postgres, crash=True),
                "Redis crash": partial(self.restart, stage.redis, crash=True),
                "Redis flushed": stage.redis.flush,
            }

    def schedule(self, count):
        """Every kind equally often, in a seeded order."""
        names = []
        while len(names) < count:
            names += self.draws.sample(list(self.kinds), len(self.kinds))
        return names[:count]

    def kill(self, role):
        self.stage.site.kill_one(self._one(role))

    def kill_server(self, *, whole):
        site, family = self.stage.site, self.stage.family()
        for process in family if whole else [site.server]:
            site.kill_one(process)
        site.server.wait()
        wait_until(lambda: site.have_ended(family))
        self.stage.start()

    def kill_in_a_call(self):
        """Prolific has acted, and whoever asked dies before the reply. With no call soon, they die all the same."""
        prolific, called, killed = self.workload.prolific, threading.Event(), threading.Event()

        def hold_the_reply():
            called.set()
            killed.wait(10)

        prolific.faults = [Fault(call, after_effect=True, then=hold_the_reply) for call in ("POST /s", "/pay/")]
        called.wait(1 if self._brief else 8)
        prolific.faults, parts = [], self.stage.parts()
        for process in parts["errand"] + self.stage.busy_workers():
            self.stage.site.kill_one(process)
        killed.set()

    def pause(self, role):
        processes = self.stage.family() if role == "everything" else [self._one(role)]
        try:
            _for_each(processes, lambda process: process.send_signal(signal.SIGSTOP))
            self._last()
        finally:
            _for_each(processes, lambda process: process.send_signal(signal.SIGCONT))

    def deliver_twice(self):
        """Calls to work arrive many times over, and participants send every page twice."""
        channel, payload = self.workload.setup["call"]
        self.workload.sends_twice = True
        for _ in range(5):
            if self.stage.redis:
                with self.stage.redis.client() as redis:
                    redis.rpush(channel, *[payload] * 10)
            else:
                rows = ", ".join(["(?, ?)"] * 10)
                self.stage.sql(f"INSERT INTO django_q_ormq (key, payload) VALUES {rows}", *[channel, payload] * 10)
            time.sleep(0.2)
        self.workload.sends_twice = False

    def fill_sqlite(self):
        """The kernel refuses to write beyond a size, in any file."""

        def limit(size):
            sizes = (size, resource.RLIM_INFINITY)
            for _ in range(2):  # for children that were forked meanwhile
                _for_each(self.stage.family(), lambda process: process.rlimit(resource.RLIMIT_FSIZE, sizes))

        try:
            limit(FULL_BYTES)
            self._last()
        finally:
            limit(resource.RLIM_INFINITY)

    def fill_postgres(self):
        """A full disk refuses the rows that need a new page, which may be some or all."""
        self.stage.sql("SELECT setval('share_refused', ?)", self.draws.choice([5, 30, 100]))
        self._last()
        self.stage.sql("SELECT setval('share_refused', 0)")

    def jump(self, direction):
        """The clock is wrong for a while, and is then put right, so it jumps both ways."""
        self.stage.clock.set(direction * self.draws.choice([30, 3600, 86400]))
        time.sleep(2)  # so that the supervisor sees both jumps
        self._last()
        self.stage.clock.set(0)
        time.sleep(1)  # until every process has read it

    def restart(self, server, *, crash):
        server.stop(crash)
        self._last(longest=25)  # longer than a process waits for a connection
        server.start()

    def _last(self, longest=13):
        """One in five outlasts a lease."""
        seconds, is_long = self.draws.uniform(0.5, 3), self.draws.random() < 0.2
        time.sleep(1 if self._brief else longest if is_long else seconds)

    def _one(self, role):
        def candidates():
            if role == "supervisor":
                return [self.stage.site.server]
            if role == "busy":
                return self.stage.busy_workers()
            parts = self.stage.parts()
            return parts[role] + (parts["sentinel"] if role == "cluster" else [])

        found = wait_until(candidates)
        return found[int(self.draws.random() * len(found))]  # one draw, however many there are


def _for_each(processes, action):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            action(process)
