"""Sockets. Each message is a JSON list, which is empty for a heartbeat."""

import random
import time
from contextlib import suppress
from importlib import import_module
from typing import Any
from urllib.parse import parse_qs

import orjson
from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings

from runs.live.tail import ALL_RUNS, events_after, group_of, latest_event_id, tail
from runs.models import Run
from runs.reports import snapshot
from runs.sql import query
from workflows.models import Project

FORBIDDEN = 4403
TALKED = 4400
RECHECK_SECONDS = 2
MOST_REPLAYED = 200  # events; further behind, a snapshot is smaller


def _standing(session_key: str | None, user_id: int | None) -> list[Any]:
    """All that a user's access rests on, in one quick query. Django is asked again only when this has changed."""
    return query(
        "SELECT session_data, expire_date > CURRENT_TIMESTAMP, password, is_active, is_superuser,"
        " member.project_id, (SELECT MAX(id) || ' ' || COUNT(*) FILTER (WHERE is_deleted) FROM workflows_project)"
        " FROM django_session LEFT JOIN auth_user person ON person.id = %s"
        " LEFT JOIN workflows_membership member ON member.user_id = person.id"
        " WHERE session_key = %s ORDER BY member.project_id",
        user_id,
        session_key,
    )


class Watcher(AsyncWebsocketConsumer):
    """Sends only while its user is signed in and a member."""

    watching: int | None = None
    projects: frozenset[int] = frozenset()
    _check_at = float("-inf")
    _group = ""
    _allowed = False
    _standing: object = None
    _user_id: int | None = None

    async def start_watching(self, run_id: int) -> None:
        if not await self.is_allowed():
            await self.accept()  # a browser learns the reason only from an accepted socket
            return await self.close(FORBIDDEN)
        # Joined before catching up, so that nothing falls between the two.
        self._group = group_of(run_id)
        await self.channel_layer.group_add(self._group, self.channel_name)
        await self.accept()
        after = await self.catch_up()
        self.watching = run_id
        return tail.watch(run_id, after)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """Pages only listen."""
        await self.close(TALKED)

    async def __call__(self, *arguments: Any) -> None:
        """Leaves however it ends. `disconnect` is not called after an error, such as the database's being away."""
        try:
            await super().__call__(*arguments)
        finally:
            if self.watching is not None:
                tail.leave(self.watching)
            if self._group:
                await self.channel_layer.group_discard(self._group, self.channel_name)

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Channels tidies connections in a thread before each message, which costs more than passing news on."""
        await (self.news if message["type"] == "news" else super().dispatch)(message)

    async def news(self, message: dict[str, Any]) -> None:
        if not await self.is_allowed():
            await self.close(FORBIDDEN)
        elif message["news"]:
            await self.forward(message["news"])
        else:
            await self.send("[]")

    async def is_allowed(self) -> bool:
        if time.monotonic() > self._check_at:
            # At scattered times, or a hundred watchers would all stop to ask at once.
            self._check_at = time.monotonic() + RECHECK_SECONDS * random.uniform(0.5, 1)
            key = self.scope["session"].session_key
            if (standing := await database_sync_to_async(_standing)(key, self._user_id)) != self._standing:
                user = await get_user({"session": import_module(settings.SESSION_ENGINE).SessionStore(key)})
                self._allowed = await database_sync_to_async(self.admits)(user)
                self._standing, self._user_id = standing, user.pk
        return self._allowed

    def admits(self, user: Any) -> bool:
        raise NotImplementedError

    async def catch_up(self) -> int:
        raise NotImplementedError

    async def forward(self, news: list[Any]) -> None:
        raise NotImplementedError


class RunConsumer(Watcher):
    """`/ws/runs/ID/?after=N` sends the run's events after number N, in order, or a snapshot in their place."""

    async def connect(self) -> None:
        self.run_id = self.scope["url_route"]["kwargs"]["run_id"]
        self.last = -1
        with suppress(KeyError, ValueError):
            self.last = int(parse_qs(self.scope["query_string"].decode())["after"][0])
        await self.start_watching(self.run_id)

    def admits(self, user: Any) -> bool:
        return Run.objects.filter(pk=self.run_id, project__in=Project.objects.visible_to(user)).exists()

    async def catch_up(self) -> int:
        await self._send_events(await database_sync_to_async(self._missed)())
        return self.last

    async def forward(self, news: list[Any]) -> None:
        events = [event for event in news if event[0] > self.last]
        if events and events[0][0] != self.last + 1:
            await self.catch_up()
        elif events:
            await self._send_events(events)

    def _missed(self) -> list[tuple[int, str]]:
        latest = Run.objects.values_list("last_event", flat=True).get(pk=self.run_id)
        if self.last >= 0 and 0 <= latest - self.last <= MOST_REPLAYED:
            events = events_after(self.run_id, self.last, limit=latest - self.last)
            if [number for number, _ in events] == list(range(self.last + 1, latest + 1)):  # none has been erased
                return events
        whole = snapshot(self.run_id)
        return [(whole["number"], orjson.dumps(whole).decode())]

    async def _send_events(self, events: list[tuple[int, str]]) -> None:
        self.last = events[-1][0] if events else self.last
        await self.send(f"[{','.join(data for _, data in events)}]")


class RunListConsumer(Watcher):
    """`/ws/runs/` sends the summary of each run that changes in the user's projects, after a first, empty message.

    With `?workflows`, it also sends `{"project": ID}` when a workflow of that project is saved, renamed or deleted.
    """

    async def connect(self) -> None:
        self.wants_saves = "workflows" in parse_qs(self.scope["query_string"].decode(), keep_blank_values=True)
        await self.start_watching(ALL_RUNS)

    def admits(self, user: Any) -> bool:
        self.projects = frozenset(Project.objects.visible_to(user).values_list("pk", flat=True))
        return bool(user.is_active)

    async def catch_up(self) -> int:
        after: int = await database_sync_to_async(latest_event_id)()
        await self.send("[]")
        return after

    async def forward(self, news: list[Any]) -> None:
        news = [each for each in news if "id" in each or self.wants_saves]
        if any(run["project"] not in self.projects for run in news):
            self._check_at = float("-inf")  # the project may be new
            await self.is_allowed()
        if runs := [run for run in news if run["project"] in self.projects]:
            await self.send(orjson.dumps(runs).decode())
