"""Workers append events in other processes. One thread in each web process reads them and feeds Channels groups."""

import asyncio
import logging
import os
import threading
import time
import uuid
from collections import Counter
from functools import cache
from typing import Any

from channels.layers import get_channel_layer
from django.db import connection

from runs.models import Run
from runs.reports import summary
from runs.sql import POLL_SECONDS, backend, query, query_in

logger = logging.getLogger(__name__)

ALL_RUNS = 0  # watch this for the runs' summaries
ANY_COMMIT = -1  # watch this for a hint that something may have changed, for what has no events
SUMMARY_SECONDS = 0.2
HINT_SECONDS = 1
HEARTBEAT_SECONDS = 15  # lets a browser tell a quiet run from a dead connection


def group_of(run_id: int) -> str:
    """This process's own. Every web process reads every event, so a shared group would get each several times."""
    return f"run.{run_id}.{_process_name(os.getpid())}"


@cache
def _process_name(pid: int) -> str:
    return uuid.uuid4().hex


def events_after(run_id: int, number: int, limit: int = 1000) -> list[tuple[int, str]]:
    sql = "SELECT number, data FROM runs_event WHERE run_id = %s AND number > %s ORDER BY number LIMIT %s"
    return query(sql, run_id, number, limit)


def latest_event_id() -> int:
    return int(query("SELECT COALESCE(MAX(id), 0) FROM runs_event")[0][0])


class Tail:
    """Runs only while somebody watches."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watchers: Counter[int] = Counter()
        self._sent: dict[int, int] = {}  # for each run, the last event's number; for ALL_RUNS, its id
        self._behind = False
        self._running = False
        self._workflows: set[tuple[Any, ...]] = set()

    def watch(self, run_id: int, after: int) -> None:
        with self._lock:
            self._watchers[run_id] += 1
            self._sent.setdefault(run_id, after)
            self._behind, self._loop = True, asyncio.get_running_loop()
            if not self._running:
                self._running = True
                threading.Thread(target=self._follow, daemon=True).start()

    def leave(self, run_id: int) -> None:
        with self._lock:
            self._watchers[run_id] -= 1
            if not self._watchers[run_id]:
                del self._watchers[run_id], self._sent[run_id]

    def _follow(self) -> None:
        summaries_due = hint_due = False
        summarised_at = beaten_at = hinted_at = time.monotonic()
        while True:
            with self._lock:
                sent, behind, self._behind = dict(self._sent), self._behind, False
                if not sent:
                    self._running = False
                    break
            try:
                changed = backend.wait_for_commit(POLL_SECONDS)
                now = time.monotonic()
                if changed or behind:
                    self._send_events(sent)
                    summaries_due = hint_due = True
                if hint_due and ANY_COMMIT in sent and now - hinted_at > HINT_SECONDS:
                    self._send(ANY_COMMIT, [True])
                    hint_due, hinted_at = False, now
                if summaries_due and ALL_RUNS in sent and now - summarised_at > SUMMARY_SECONDS:
                    self._send_summaries(sent[ALL_RUNS])
                    self._send_saves()
                    summaries_due, summarised_at = False, now
                if now - beaten_at > HEARTBEAT_SECONDS:
                    beaten_at, hint_due = now, True  # time alone changes some things
                    for run_id in sent:
                        self._send(run_id, [])
                if changed:
                    time.sleep(POLL_SECONDS)  # commits in quick succession share one reading
            except Exception:
                logger.exception("Could not read run events")
                connection.close()
                time.sleep(1)
        connection.close()

    def _send_events(self, sent: dict[int, int]) -> None:
        for run_id, last in list(query_in("SELECT id, last_event FROM runs_run WHERE id IN ({})", among=sent)):
            if last > sent[run_id] and (events := events_after(run_id, sent[run_id], limit=last - sent[run_id])):
                self._send(run_id, events, up_to=events[-1][0])

    def _send_summaries(self, after: int) -> None:
        latest = latest_event_id()
        changed = {
            run_id for (run_id,) in query("SELECT run_id FROM runs_event WHERE id > %s AND id <= %s", after, latest)
        }
        runs = [
            {"id": run.pk, "project": run.project_id, **summary(run)} for run in Run.objects.in_bulk(changed).values()
        ]
        if runs:
            self._send(ALL_RUNS, runs, up_to=latest)

    def _send_saves(self) -> None:
        """Names each project in which a workflow was saved, renamed or deleted."""
        sql = (
            "SELECT project_id, id, name, (SELECT MAX(number) FROM workflows_version WHERE workflow_id = workflow.id)"
            " FROM workflows_workflow workflow"
        )
        workflows = set(query(sql))
        if projects := {project_id for project_id, *_ in workflows ^ self._workflows}:
            self._send(ALL_RUNS, [{"project": project_id} for project_id in projects])
        self._workflows = workflows

    def _send(self, run_id: int, news: list[Any], up_to: int | None = None) -> None:
        sending = get_channel_layer().group_send(group_of(run_id), {"type": "news", "news": news})
        asyncio.run_coroutine_threadsafe(sending, self._loop).result(timeout=30)
        with self._lock:
            if up_to and run_id in self._sent:
                self._sent[run_id] = up_to


tail = Tail()
