"""Whether work is being taken from the queue, and by whom."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.template.response import TemplateResponse
from django_q.brokers import get_broker

from runs import clock
from runs.engine.calls import post
from runs.engine.states import State
from runs.workload import Workload, ready_steps, steps_in

LONG_WAIT_SECONDS = 30


def health(request: Any) -> TemplateResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("The queue holds every project's work, so only superusers see it.")
    now, workload = clock.now(), Workload()
    longest = ready_steps().order_by("run__ready_since", "-priority").first()
    wait = now - (longest.run.ready_since or now) if longest else 0
    overdue = sum((step.due_at or now) < now for step in workload.running)
    warnings = []
    if not workload.takes_any_run:
        warnings.append("No workers are serving the queue, so new runs will wait. Start `crowdhub serve`.")
    elif longest and wait > LONG_WAIT_SECONDS:
        warnings.append(f"Run {longest.run_id} is waiting. {workload.describe_ready(longest)['reason']}")
    if overdue:
        warnings.append(f"Running steps whose worker has fallen silent: {overdue}. A live server requeues them.")
    waiting = steps_in(State.WAITING).count()
    context = {
        **admin.site.each_context(request),
        "title": "Queue and workers",
        "warnings": warnings,
        "clusters": workload.clusters(),
        "steps": {"ready": workload.ready.total(), "running": len(workload.running), "waiting": waiting}.items(),
        "waiting_run": longest and longest.run_id,
        "longest_wait": wait,
        "queues": _calls(workload),
    }
    return TemplateResponse(request, "admin/health.html", context)


def _calls(workload: Workload) -> list[tuple[str, int]]:
    """Those that the broker holds for the queues with ready steps."""
    channels = sorted({post.channel(place.queue) for place in workload.ready})
    return [(channel, count) for channel in channels if (count := get_broker(channel).queue_size())]
