"""The routes by which people step into a run."""

from typing import Any

from django.db.models import F
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from runs import services
from runs.flow.approval import MAX_COMMENT, decide
from runs.models import Attempt
from runs.reruns import quote_rerun, rerun_from, rerun_starts
from runs.web.serializers import QuoteSerializer, RunBlockNameSerializer, RunSerializer, budget_field
from workflows.web.api import ProjectViewSet, checked


class RunOrBlockSerializer(serializers.Serializer[Any]):
    label = serializers.CharField(  # type: ignore[assignment]
        default=None, trim_whitespace=False, help_text="One block; the whole run by default."
    )


class RerunSerializer(RunBlockNameSerializer):
    with_dependants = serializers.BooleanField(
        default=False, help_text="Also rerun the other workflows' blocks that used its products."
    )


class StartRerunSerializer(RerunSerializer):
    budget = budget_field(default="")


class StartedRerunSerializer(RunSerializer):
    dependants = RunSerializer(many=True, read_only=True, help_text="The other workflows' new runs.")

    class Meta(RunSerializer.Meta):
        fields = [*RunSerializer.Meta.fields, "dependants"]


class DependantSerializer(serializers.Serializer[Any]):
    run = serializers.IntegerField()
    workflow_name = serializers.CharField()
    labels = serializers.ListField(child=serializers.CharField(), help_text="The blocks that it would begin from.")


class DecideSerializer(RunBlockNameSerializer):
    # Not a BooleanField, which takes a form that leaves it out as a refusal.
    decision = serializers.ChoiceField(["continue", "stop"])
    comment = serializers.CharField(default="", allow_blank=True, max_length=MAX_COMMENT)


class AttemptQuery(RunOrBlockSerializer):
    finished = serializers.BooleanField(default=None, allow_null=True, help_text="Whether it gave an output.")


class AttemptSerializer(serializers.Serializer[Any]):
    label = serializers.CharField()  # type: ignore[assignment]
    phase = serializers.CharField()
    number = serializers.IntegerField()
    result = serializers.CharField()
    started_at = serializers.FloatField()
    ended_at = serializers.FloatField()
    error = serializers.DictField(allow_null=True)


class RecoveryRoutes(ProjectViewSet):
    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop the run. No step starts after this."""
        services.cancel_run(run := self.get_object())
        return Response(RunSerializer(run).data)

    @extend_schema(request=RunOrBlockSerializer)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        """Go on with the failed and cancelled blocks, or with one. No finished block is redone."""
        return self._change(services.retry_run, RunOrBlockSerializer)

    @extend_schema(request=RunBlockNameSerializer)
    @action(detail=True, methods=["post"])
    def skip(self, request: Request, pk: str) -> Response:
        """Stop or pass over a block. Its children run, and read it as an empty table."""
        return self._change(services.skip_block, RunBlockNameSerializer)

    @extend_schema(request=RunOrBlockSerializer)
    @action(detail=True, methods=["post"])
    def suspend(self, request: Request, pk: str) -> Response:
        """Hold the run, or one block, until it is resumed. Steps that are running finish."""
        return self._change(services.suspend_run, RunOrBlockSerializer)

    @extend_schema(request=RunOrBlockSerializer)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: str) -> Response:
        """Go on with the suspended blocks, or with one."""
        return self._change(services.resume_run, RunOrBlockSerializer)

    @extend_schema(request=DecideSerializer)
    @action(detail=True, methods=["post"])
    def decide(self, request: Request, pk: str) -> Response:
        """Answer an approval block. 409 where it is not waiting, or somebody has answered already."""
        run, asked = self.get_object(), checked(DecideSerializer, request.data)
        decide(run=run, approved=asked.pop("decision") == "continue", decided_by=request.user, **asked)
        run.refresh_from_db()
        return Response(RunSerializer(run).data)

    @extend_schema(request=StartRerunSerializer, responses={201: StartedRerunSerializer})
    @action(detail=True, methods=["post"])
    def rerun(self, request: Request, pk: str) -> Response:
        """Start a new run of the same graph and items, in which a block and what follows it run again."""
        run, asked = self.get_object(), checked(StartRerunSerializer, request.data)
        budget = asked.pop("budget")
        if not run.is_rehearsal:
            budget = quote_rerun(run=run, **asked).budget_from(budget)
        reruns = rerun_from(run=run, started_by=request.user, budget=budget, **asked)
        own, *others = RunSerializer(reruns, many=True).data
        return Response({**own, "dependants": others}, status=201)

    @extend_schema(request=RerunSerializer, responses=QuoteSerializer)
    @action(detail=True, methods=["post"], url_path="rerun-quote")
    def rerun_quote(self, request: Request, pk: str) -> Response:
        """Say what a rerun would reuse, buy and cost. It starts nothing."""
        return Response(quote_rerun(run=self.get_object(), **checked(RerunSerializer, request.data)).as_data())

    @extend_schema(parameters=[RunBlockNameSerializer], responses=DependantSerializer(many=True), filters=False)
    @action(detail=True)
    def dependants(self, request: Request, pk: str) -> Response:
        """The other workflows' runs that a rerun from a block, with its dependants, would replace."""
        run, label = self.get_object(), checked(RunBlockNameSerializer, request.query_params)["label"]
        starts = rerun_starts(run, label, with_dependants=True)
        others: Any = [other for other in starts if other != run]
        page = self.paginate_queryset(others) or []
        return self.get_paginated_response(
            [{"run": other.pk, "workflow_name": other.workflow.name, "labels": starts[other]} for other in page]
        )

    @extend_schema(parameters=[AttemptQuery], responses=AttemptSerializer(many=True), filters=False)
    @action(detail=True)
    def attempts(self, request: Request, pk: str) -> Response:
        """The attempts that have ended, the latest first. Their logs come with the block."""
        attempts = Attempt.objects.filter(step__run=self.get_object()).order_by("-pk")
        asked = checked(AttemptQuery, request.query_params)
        if asked["label"] is not None:
            attempts = attempts.filter(step__label=asked["label"])
        if asked["finished"] is not None:
            attempts = attempts.filter(result="finished") if asked["finished"] else attempts.exclude(result="finished")
        fields = ("number", "result", "started_at", "ended_at", "error")
        rows = attempts.values(*fields, label=F("step__label"), phase=F("step__phase"))
        return self.get_paginated_response(self.paginate_queryset(rows))

    def _change(self, service: Any, shape: type[serializers.Serializer[Any]]) -> Response:
        service(run := self.get_object(), checked(shape, self.request.data)["label"])
        return Response(RunSerializer(run).data)
