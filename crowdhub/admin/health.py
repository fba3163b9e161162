"""Whether work is being taken from the queue, and by whom."""

import time
from collections import Counter
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Count
from django.template.response import TemplateResponse
from django_q.models import OrmQ

from runs.engine import store
from runs.engine.clusters import is_alive
from runs.engine.states import State
from runs.models import Cluster, Run
from runs.sql import query

LONG_WAIT_SECONDS = 30


def health(request: Any) -> TemplateResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("The queue holds every project's work, so only superusers see it.")
    now, running = time.time(), store.running_steps()
    workers = {worker for *_, worker, _ in running}
    busy = Counter(worker.partition(":")[0] for worker in workers)
    clusters = [(each, is_alive(each), busy[str(each.pk)]) for each in Cluster.objects.order_by("-seen_at")]
    ready = Run.objects.filter(ready_since__isnull=False).order_by("ready_since")
    waiting_run, since = ready.values_list("pk", "ready_since").first() or (None, now)
    since = since or now
    overdue = sum(lease_end < now for *_, lease_end in running)
    warnings = []
    if not any(alive and cluster.only_runs is None for cluster, alive, _ in clusters):
        warnings.append("No workers are serving the queue, so new runs will wait. Start `crowdhub serve`.")
    elif now - since > LONG_WAIT_SECONDS:
        warnings.append(f"Run {waiting_run} is waiting for a free worker. Serve with more `--workers`.")
    if overdue:
        warnings.append(f"Running steps whose worker has fallen silent: {overdue}. A live server requeues them.")
    context = {
        **admin.site.each_context(request),
        "title": "Queue and workers",
        "warnings": warnings,
        "clusters": clusters,
        "steps": {"ready": _count(State.READY), "running": len(running), "waiting": _count(State.WAITING)}.items(),
        "waiting_run": waiting_run,
        "longest_wait": now - since,
        "queues": OrmQ.objects.values_list("key").annotate(Count("pk")).order_by("key"),
    }
    return TemplateResponse(request, "admin/health.html", context)


def _count(state: State) -> int:
    # Spelt out, because SQLite uses a partial index only for a literal.
    return int(query(f"SELECT COUNT(*) FROM runs_step WHERE state = '{state.value}'")[0][0])
