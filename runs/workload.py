"""What the workers are doing, and why each ready step is not running, by the rules of `runs.engine.queues`."""

from bisect import bisect_right
from collections import Counter, defaultdict
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from runs.engine.calls import Post
from runs.engine.clusters import is_alive
from runs.engine.queues import Load, queue_limits
from runs.engine.states import State
from runs.models import Cluster, Queue, Step
from runs.sql import query

# Spelt out, because SQLite uses a partial index only for a literal.
_READY = (
    "SELECT step.queue, step.priority, COALESCE(run.root_id, run.id), run.workflow_id, run.max_running, run.project_id,"
    " COUNT(*) FROM runs_step step JOIN runs_run run ON run.id = step.run_id WHERE step.state = 'ready'"
    " GROUP BY run.id, step.queue, step.priority"
)


class Place(NamedTuple):
    """All that decides a ready step's turn."""

    queue: str
    priority: int
    root_id: int
    workflow_id: int
    max_running: int | None
    project_id: int


class Delay(NamedTuple):
    code: str
    text: str


def steps_in(state: State) -> QuerySet[Step]:
    ids = RawSQL(f"SELECT id FROM runs_step WHERE state = '{state.value}'", ())
    return Step.objects.filter(pk__in=ids)


def with_names(steps: QuerySet[Step]) -> QuerySet[Step]:
    return steps.select_related("run__workflow", "run__project").only(
        *("label", "queue", "priority", "worker", "started_at", "due_at"),
        *("run__root", "run__max_running", "run__ready_since", "run__workflow__name", "run__project__name"),
    )


def ready_steps() -> QuerySet[Step]:
    """The most urgent first."""
    return with_names(steps_in(State.READY)).order_by("-priority", "run__ready_since", "run_id", "number")


def set_queue_limit(name: str, max_running: int | None) -> None:
    """0 pauses the queue. Steps that are running finish, whatever the limit."""
    if max_running is None:
        Queue.objects.filter(name=name).delete()
    else:
        Queue.objects.update_or_create(name=name, defaults={"max_running": max_running})


class Workload:
    """As of when it is made. Counts cover every project; names, only `projects` where that is given."""

    def __init__(self, projects: set[int] | None = None) -> None:
        self._projects = projects
        self._load, self._limits = Load(), queue_limits()
        self._clusters = {cluster: is_alive(cluster) for cluster in Cluster.objects.order_by("pk")}
        self._posts = {
            cluster: Post(cluster.pk, tuple(cluster.queues), cluster.only_runs and frozenset(cluster.only_runs))
            for cluster, alive in self._clusters.items()
            if alive
        }
        self.running = list(with_names(steps_in(State.RUNNING)).order_by("started_at", "pk"))
        self._held: dict[int, dict[int, list[Step]]] = defaultdict(lambda: defaultdict(list))  # by cluster and process
        for step in self.running:
            cluster_id, pid = map(int, step.worker.split(":"))
            self._held[cluster_id][pid].append(step)
        self.ready: Counter[Place] = Counter()
        for *place, count in query(_READY):
            self.ready[Place(*place)] += count
        self._delay_at = cache(self._find_delay)
        self._rivals = cache(self._find_rivals)

    @property
    def takes_any_run(self) -> bool:
        return any(post.only_runs is None for post in self._posts.values())

    def clusters(self) -> list[dict[str, Any]]:
        return [
            {
                **{name: getattr(cluster, name) for name in ("id", "host", "pid", "queues", "started_at", "seen_at")},
                "alive": alive,
                "takes_any_run": cluster.only_runs is None,
                "size": cluster.workers,
                "busy": len(self._held[cluster.pk]),
                "workers": [self._worker(pid, steps) for pid, steps in self._held[cluster.pk].items()]
                + [{"pid": None, "busy": False, "step": None}] * (self._idle(cluster) if alive else 0),
            }
            for cluster, alive in self._clusters.items()
        ]

    def queues(self) -> list[dict[str, Any]]:
        names = {*self._limits, *(queue for post in self._posts.values() for queue in post.queues)}
        names |= {place.queue for place in self.ready if self._shows(place.project_id)}
        names |= {step.queue for step in self.running if self._shows(step.run.project_id)}
        ready: Counter[str] = Counter()
        for place, count in self.ready.items():
            ready[place.queue] += count
        return [
            {
                "name": name,
                "max_running": self._limits.get(name),
                "workers": sum(cluster.workers for cluster in self._posts if name in cluster.queues),
                "running": self._load.by_queue[name],
                "ready": ready[name],
            }
            for name in sorted(names)
        ]

    def describe_ready(self, step: Step) -> dict[str, Any]:
        run = step.run
        place = Place(
            step.queue, step.priority, run.root_id or run.pk, run.workflow_id, run.max_running, run.project_id
        )
        code, text = self._delay_at(place)
        return _named(step) | {"code": code, "reason": text}

    def _find_delay(self, place: Place) -> Delay:
        serving = [cluster for cluster, post in self._posts.items() if post.takes(place.queue, place.root_id)]
        if not serving:
            remedy = "Start one with `crowdhub worker --queue NAME`."
            return Delay("no_worker", f"No worker serves the queue “{place.queue}”. {remedy}")
        if limited := self._limit_on(place):
            return limited
        idle = sum(map(self._idle, serving))
        priorities, up_to = self._rivals(tuple(serving))
        ahead = up_to[-1] - up_to[bisect_right(priorities, place.priority)]
        if ahead and ahead >= idle:
            return Delay("priority", f"More urgent steps go first: {ahead:,} with a priority above {place.priority}.")
        if not idle:
            return Delay("busy", f"Every worker that serves the queue “{place.queue}” is busy.")
        return Delay("starting", "A free worker is about to take it.")

    def _find_rivals(self, clusters: tuple[Cluster, ...]) -> tuple[list[int], list[int]]:
        """The priorities of the ready steps that these clusters may start, in order, and the running count of steps."""
        rivals = sorted(
            (place.priority, count)
            for place, count in self.ready.items()
            if any(self._posts[cluster].takes(place.queue, place.root_id) for cluster in clusters)
            and not self._limit_on(place)
        )
        return [priority for priority, _ in rivals], [0, *accumulate(count for _, count in rivals)]

    def _limit_on(self, place: Place) -> Delay | None:
        if self._load.room(place.queue, self._limits, place.workflow_id, None) <= 0:
            if limit := self._limits[place.queue]:
                return Delay("queue_limit", f"The queue “{place.queue}” is at its limit of {limit:,} at once.")
            return Delay("paused", f"The queue “{place.queue}” is paused.")
        if self._load.room(place.queue, {}, place.workflow_id, place.max_running) <= 0:
            return Delay("max_running", f"The workflow is at its `max_running` of {place.max_running:,} at once.")
        return None

    def _idle(self, cluster: Cluster) -> int:
        return max(cluster.workers - len(self._held[cluster.pk]), 0)

    def _shows(self, project_id: int) -> bool:
        return self._projects is None or project_id in self._projects

    def _worker(self, pid: int, steps: list[Step]) -> dict[str, Any]:
        step = steps[0]  # any others are quick steps that it claimed with this one
        shown = _named(step) | {"started_at": step.started_at} if self._shows(step.run.project_id) else None
        return {"pid": pid, "busy": True, "step": shown}


def _named(step: Step) -> dict[str, Any]:
    return {
        "run": step.run_id,
        "project_name": step.run.project.name,
        "workflow_name": step.run.workflow.name,
        "label": step.label,
        "queue": step.queue,
        "priority": step.priority,
    }
