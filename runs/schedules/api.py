"""Schedules and their firings in the REST API."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from runs.money.serializers import AccountSerializer
from runs.schedules import services
from runs.schedules.budget import spending_of
from runs.schedules.models import Firing, Schedule
from runs.schedules.times import Timetable
from runs.web.serializers import budget_field
from workflows.access import within_projects_of
from workflows.models import Workflow
from workflows.web.api import ProjectViewSet
from workflows.web.filters import IdFilter


class ScheduleSerializer(serializers.ModelSerializer[Schedule]):
    project = serializers.IntegerField(source="workflow.project_id", read_only=True)
    description = serializers.CharField(read_only=True)
    parameters = serializers.DictField(required=False, help_text="Values in place of the workflow's defaults.")
    author = serializers.CharField(read_only=True, allow_null=True)
    answers_taken = serializers.SerializerMethodField()
    answers_open = serializers.SerializerMethodField()
    money_budget = budget_field(required=False)
    money = serializers.SerializerMethodField()

    class Meta:
        model = Schedule
        fields = [
            *("id", "project", "workflow", "cron", "time_zone", "description", "source", "parameters", "date_offset"),
            *("allow_overlap", "budget", "answers_taken", "answers_open", "is_on", "next_at", "stopped_because"),
            *("money_budget", "money", "author"),
        ]
        read_only_fields = ["workflow", "next_at", "stopped_because"]

    def to_representation(self, schedule: Schedule) -> dict[str, Any]:
        money_budget = self.context["spending"][schedule.pk].money_budget
        return super().to_representation(schedule) | {"money_budget": money_budget}

    @extend_schema_field(AccountSerializer(many=True))
    def get_money(self, schedule: Schedule) -> list[dict[str, Any]]:
        return self.context["spending"][schedule.pk].money

    def get_answers_taken(self, schedule: Schedule) -> int:
        return self.context["spending"][schedule.pk].taken

    def get_answers_open(self, schedule: Schedule) -> int:
        return self.context["spending"][schedule.pk].open


class NewScheduleSerializer(ScheduleSerializer):
    workflow = serializers.IntegerField(source="workflow_id")


class FiringSerializer(serializers.ModelSerializer[Firing]):
    class Meta:
        model = Firing
        fields = ["id", "schedule", "due_at", "outcome", "reason", "run", "created_at"]


class TimetableSerializer(serializers.Serializer[Any]):
    cron = serializers.CharField(max_length=200)
    time_zone = serializers.CharField(max_length=64, default="UTC")


class NextTimesSerializer(serializers.Serializer[Any]):
    description = serializers.CharField()
    times = serializers.ListField(child=serializers.DateTimeField())
    local_times = serializers.ListField(child=serializers.CharField())


class ScheduleFilter(filters.FilterSet):
    project = IdFilter("workflow__project_id")
    workflow = IdFilter("workflow_id")
    is_on = filters.BooleanFilter()


class FiringFilter(filters.FilterSet):
    schedule = IdFilter("schedule_id")
    outcome = filters.ChoiceFilter(choices=Firing.Outcome.choices)


def _shown(schedules: list[Schedule]) -> Any:
    return ScheduleSerializer(schedules, many=True, context={"spending": spending_of(schedules)}).data


@extend_schema_view(destroy=extend_schema(summary="Delete a schedule", description="Its runs stay."))
class Schedules(mixins.DestroyModelMixin, ProjectViewSet):
    queryset = Schedule.objects.select_related("workflow", "author")
    serializer_class = ScheduleSerializer
    filterset_class = ScheduleFilter
    project_field = "workflow__project_id"

    @extend_schema(summary="List schedules")
    def list(self, request: Request) -> Response:
        page: Any = self.paginate_queryset(self.filter_queryset(self.get_queryset()))
        return self.get_paginated_response(_shown(page))

    @extend_schema(summary="Read a schedule")
    def retrieve(self, request: Request, pk: str) -> Response:
        return Response(_shown([self.get_object()])[0])

    @extend_schema(summary="Schedule a workflow", request=NewScheduleSerializer)
    def create(self, request: Request) -> Response:
        given = NewScheduleSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        workflows = within_projects_of(request.user, Workflow.objects.all())
        schedule = Schedule(workflow=get_object_or_404(workflows, pk=given.validated_data.pop("workflow_id")))
        return Response(_shown([services.save_schedule(schedule, by=request.user, **given.validated_data)])[0], 201)

    @extend_schema(summary="Change a schedule, or switch it on or off", description="You become its author.")
    def partial_update(self, request: Request, pk: str) -> Response:
        schedule, given = self.get_object(), ScheduleSerializer(data=request.data, partial=True)
        given.is_valid(raise_exception=True)
        return Response(_shown([services.save_schedule(schedule, by=request.user, **given.validated_data)])[0])

    @extend_schema(summary="Preview a cron expression", parameters=[TimetableSerializer], responses=NextTimesSerializer)
    @action(["get"], detail=False)
    def preview(self, request: Request) -> Response:
        given = TimetableSerializer(data=request.query_params)
        given.is_valid(raise_exception=True)
        timetable = Timetable(**given.validated_data)
        times = timetable.upcoming(timezone.now())
        preview = {"description": timetable.description, "times": times, "local_times": map(timetable.spell, times)}
        return Response(NextTimesSerializer(preview).data)

    def perform_destroy(self, instance: Schedule) -> None:
        services.delete_schedule(instance, by=self.request.user)


@extend_schema_view(list=extend_schema(summary="List what came of schedules' times"))
class Firings(mixins.ListModelMixin, ProjectViewSet):
    queryset = Firing.objects.all()
    serializer_class = FiringSerializer
    filterset_class = FiringFilter
    project_field = "schedule__workflow__project_id"
