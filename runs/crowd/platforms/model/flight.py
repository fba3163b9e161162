"""Requests in flight. They run on an event loop of their own, since the ORM cannot be used on one."""

import asyncio
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from queue import Empty, SimpleQueue

from runs.connections.errors import NotAllowed, NotSent, Unanswered
from runs.connections.models import Connection
from runs.crowd.platforms.model.asks import Ask, Request
from runs.crowd.platforms.model.replies import Outcome, Reply, read_reply


@dataclass(frozen=True, slots=True)
class Landing:
    ask: Ask
    request: Request
    reply: Reply
    seconds: float


class Flight:
    def __init__(self, connection: Connection, seconds: float) -> None:
        self._client = connection.async_client(seconds=seconds)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="model requests", daemon=True)
        self._landed: SimpleQueue[Landing | None] = SimpleQueue()
        self._tasks: set[asyncio.Task[None]] = set()
        self.count, self.worst_cost = 0, Decimal(0)  # of those that `landed` has yet to give
        self._thread.start()

    def send(self, ask: Ask, request: Request) -> None:
        self.count += 1
        self.worst_cost += request.worst_cost
        self._loop.call_soon_threadsafe(self._start, ask, request)

    def landed(self, timeout: float) -> list[Landing]:
        """All that have come back, waiting so long for the first."""
        found = []
        with suppress(Empty):
            found.append(self._landed.get(timeout=timeout))
            while True:
                found.append(self._landed.get_nowait())
        landings = [landing for landing in found if landing]
        self.count -= len(landings)
        self.worst_cost -= sum(landing.request.worst_cost for landing in landings)
        return landings

    def wake(self) -> None:
        self._landed.put(None)

    def close(self) -> None:
        """Hangs up on any that are still out."""
        asyncio.run_coroutine_threadsafe(self._hang_up(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _start(self, ask: Ask, request: Request) -> None:
        self._tasks.add(task := self._loop.create_task(self._fly(ask, request)))
        task.add_done_callback(self._tasks.discard)

    async def _fly(self, ask: Ask, request: Request) -> None:
        began, headers = time.monotonic(), {"Content-Type": "application/json"}
        try:
            response = await self._client.post("chat/completions", content=request.body, headers=headers)
            reply = read_reply(response.status_code, response.headers, response.text, request.prompt)
        except NotAllowed as error:
            reply = Reply(None, str(error), "Change the connection")
        except NotSent as error:
            reply = Reply(None, str(error), is_unreachable=True)
        except Unanswered as error:
            reply = Reply(Outcome.LOST, str(error), tokens=None)
        except Exception as error:  # or the turn would wait for it for ever
            reply = Reply(Outcome.INVALID, f"The reply could not be read ({type(error).__name__}).", tokens=None)
        self._landed.put(Landing(ask, request, reply, time.monotonic() - began))

    async def _hang_up(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._client.aclose()
