"""Workers, queues and ready steps: their page and their routes."""

from typing import Any

import django_filters as filters
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from runs.models import Step
from runs.workload import Workload, ready_steps, set_queue_limit
from workflows.access import within_projects_of
from workflows.models import Project
from workflows.web.api import ProjectViewSet, checked
from workflows.web.filters import IdFilter

PAGE_SIZE = 50


def workload_for(user: Any) -> Workload:
    return Workload(set(Project.objects.visible_to(user).values_list("pk", flat=True)))


@require_safe
@never_cache
def workers_page(request: HttpRequest, template: str) -> HttpResponse:
    workload = workload_for(request.user)
    ready = within_projects_of(request.user, ready_steps(), "run__project_id")
    page = Paginator(ready, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "clusters": workload.clusters(),
        "queues": workload.queues(),
        "ready": [workload.describe_ready(step) for step in page],
        "elsewhere": 0 if request.user.is_superuser else max(workload.ready.total() - page.paginator.count, 0),
        "page_obj": page,
    }
    return render(request, template, context)


class NamedStepSerializer(serializers.Serializer[Any]):
    run = serializers.IntegerField()
    project_name = serializers.CharField()
    workflow_name = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    queue = serializers.CharField()
    priority = serializers.IntegerField()


class RunningStepSerializer(NamedStepSerializer):
    started_at = serializers.FloatField(help_text="Unix seconds.")


class ReadyStepSerializer(NamedStepSerializer):
    code = serializers.CharField(help_text="no_worker, paused, queue_limit, max_running, priority, busy or starting.")
    reason = serializers.CharField()


class WorkerProcessSerializer(serializers.Serializer[Any]):
    pid = serializers.IntegerField(allow_null=True, help_text="Known while it is busy.")
    busy = serializers.BooleanField()
    step = RunningStepSerializer(allow_null=True, help_text="Left out where it is another project's.")


class ClusterSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    host = serializers.CharField()
    pid = serializers.IntegerField()
    alive = serializers.BooleanField()
    queues = serializers.ListField(child=serializers.CharField())
    takes_any_run = serializers.BooleanField(help_text="False where a command started it for its own runs.")
    started_at = serializers.DateTimeField()
    seen_at = serializers.DateTimeField()
    size = serializers.IntegerField()
    busy = serializers.IntegerField()
    workers = WorkerProcessSerializer(many=True)


class QueueLimitSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=200)
    max_running = serializers.IntegerField(
        min_value=0, max_value=1_000_000, allow_null=True, help_text="0 pauses the queue, and null clears its limit."
    )


class QueueSerializer(QueueLimitSerializer):
    workers = serializers.IntegerField()
    running = serializers.IntegerField()
    ready = serializers.IntegerField()


class ReadyStepFilter(filters.FilterSet):
    project = IdFilter("run__project")
    workflow = IdFilter("run__workflow")
    run = IdFilter()
    queue = filters.CharFilter()


@extend_schema(tags=["workers"])
class Clusters(viewsets.GenericViewSet[Any]):
    serializer_class = ClusterSerializer
    filter_backends = ()

    def list(self, request: Request) -> Response:
        """Each cluster, with its workers and what they are doing."""
        clusters: Any = workload_for(request.user).clusters()
        return self.get_paginated_response(self.paginate_queryset(clusters))


@extend_schema(tags=["workers"])
class Queues(viewsets.GenericViewSet[Any]):
    serializer_class = QueueSerializer
    filter_backends = ()

    def list(self, request: Request) -> Response:
        """The queues that are served, have a limit, or hold your projects' steps."""
        queues: Any = workload_for(request.user).queues()
        return self.get_paginated_response(self.paginate_queryset(queues))

    @extend_schema(request=QueueLimitSerializer, responses=QueueLimitSerializer)
    def create(self, request: Request) -> Response:
        """Set or clear a queue's limit. Superusers only."""
        if not request.user.is_superuser:
            raise PermissionDenied("A queue holds every project's work, so only superusers set its limit.")
        set_queue_limit(**(asked := checked(QueueLimitSerializer, request.data)))
        return Response(asked)


@extend_schema(tags=["workers"])
class ReadySteps(ProjectViewSet):
    queryset: QuerySet[Step] = ready_steps()
    serializer_class = ReadyStepSerializer
    filterset_class = ReadyStepFilter
    project_field = "run__project_id"

    def list(self, request: Request) -> Response:
        """The steps that need only a worker, the most urgent first, and why each is not running."""
        steps = self.paginate_queryset(self.filter_queryset(self.get_queryset()))
        return self.get_paginated_response(list(map(Workload().describe_ready, steps)) if steps else [])
