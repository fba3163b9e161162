"""A study's Replies tab, and the same in the REST API."""

from collections.abc import Iterator
from typing import Any

import orjson
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from runs.crowd.platforms.model.figures import exchanges_of, usage_of
from runs.crowd.platforms.model.models import Exchange
from runs.crowd.platforms.model.preview import readable
from runs.crowd.web.api import FILE, UNFILTERED, StudyRoutes
from runs.crowd.web.pages import PAGE_SIZE, open_study, study_page
from runs.crowd.web.serializers import UnixTime, moment
from workflows.values import Row
from workflows.web.api import checked
from workflows.web.paging import KeysFirst

FILTERS = [*Exchange.Outcome.choices, ("missing", "Given up")]
SHOWN_WITH = ("tally__order", "participant", "unit")


class RepliesQuery(s.Serializer[Any]):
    outcome = s.ChoiceField(FILTERS, required=False, allow_blank=True)


class ModelReplySerializer(s.ModelSerializer[Exchange]):
    run = s.IntegerField(source="tally.order.run_id")
    block = s.CharField(source="tally.order.label")
    worker = s.CharField(source="participant.name")
    shown = s.JSONField(source="unit.shown")
    request = s.JSONField(help_text="As it was sent, but with uploaded images by name.")
    outcome = s.CharField(help_text=", ".join(Exchange.Outcome.values))
    received_at = UnixTime()

    class Meta:
        model = Exchange
        fields = (
            *("id", "run", "block", "worker", "shown", "outcome", "reason", "was_given_up", "content", "served_by"),
            *("prompt_tokens", "completion_tokens", "seconds", "received_at", "request"),
        )


class ModelUsageSerializer(s.Serializer[Any]):
    prompt_tokens, completion_tokens, busy_replies = s.IntegerField(), s.IntegerField(), s.IntegerField()
    costs = s.ListField(child=s.DictField(), help_text="Each has `currency`, the exact `amount`, and `assumed`.")
    voters = s.ListField(child=s.DictField(), help_text="Each has its `answers`, `gold_seen` and `gold_right`.")
    missing = s.ListField(child=s.DictField(), help_text="Why answers are missing from the latest run.")


class Replies(StudyRoutes):
    @extend_schema(
        summary="List what models were asked and replied",
        parameters=[RepliesQuery],
        responses=ModelReplySerializer(many=True),
    )
    @action(["get"], detail=True, **UNFILTERED)
    def replies(self, request: Request, pk: str) -> Response:
        found = exchanges_of(self.get_object(), **checked(RepliesQuery, request.query_params))
        return self.paged(KeysFirst(found, *SHOWN_WITH), ModelReplySerializer)

    @extend_schema(summary="Download what models were asked and replied", **FILE)
    @action(["get"], detail=True, url_path="replies/download")
    def download_replies(self, request: Request, pk: str) -> HttpResponseBase:
        found, serializer = exchanges_of(self.get_object()), ModelReplySerializer()

        def rows() -> Iterator[Row]:
            """In batches, so that a slow download keeps no read open."""
            last = 0
            while batch := list(found.filter(pk__gt=last).order_by("pk").prefetch_related(*SHOWN_WITH)[:500]):
                yield from map(serializer.to_representation, batch)
                last = batch[-1].pk

        return self.file(rows(), list(ModelReplySerializer.Meta.fields), "replies")

    @extend_schema(summary="See the tokens, cost and accuracy of a study's models", responses=ModelUsageSerializer)
    @action(["get"], detail=True)
    def usage(self, request: Request, pk: str) -> Response:
        return Response(usage_of(self.get_object()))


def reply_list(request: HttpRequest, study_id: int, live: bool = False) -> HttpResponse:
    study, context = open_study(request, study_id)
    outcome = request.GET.get("outcome", "")
    found = exchanges_of(study, outcome=outcome if outcome in dict(FILTERS) else "")
    context |= usage_of(study) | {"outcome": outcome, "filters": FILTERS}
    context["page_obj"] = Paginator(KeysFirst(found, *SHOWN_WITH), PAGE_SIZE).get_page(request.GET.get("page"))
    return study_page(request, "replies", context, live)


def reply_page(request: HttpRequest, study_id: int, exchange_id: int) -> HttpResponse:
    study, context = open_study(request, study_id)
    exchange = get_object_or_404(exchanges_of(study), pk=exchange_id)
    settings = exchange.request
    context |= {
        "exchange": exchange,
        "received_at": moment(exchange.received_at),
        "sent": [(message["role"], readable(message)) for message in settings.pop("messages")],
        "settings": orjson.dumps(settings, option=orjson.OPT_INDENT_2).decode(),
    }
    return TemplateResponse(request, "studies/reply.html", context | {"tab": "replies"})
