"""A replay's accuracy against cost, as a page, a chart and an API route."""

from dataclasses import asdict
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from runs.crowd.models import Order
from runs.crowd.rehearsals.tradeoff import Tradeoff, tradeoff_of
from runs.crowd.web.api import ORDER, StudyRoutes
from runs.crowd.web.pages import open_study, study_page
from workflows.analysis.images import IMAGE_TYPES, chart_image
from workflows.blocks.plots import SCHEMA, Spec
from workflows.errors import Refusal


class PointSerializer(s.Serializer[Any]):
    confidence = s.FloatField(allow_null=True, help_text="Null for fixed votes.")
    votes_per_item, score = s.FloatField(help_text="On average."), s.FloatField()


class TradeoffSerializer(s.Serializer[Any]):
    question, measure = s.CharField(), s.ChoiceField(["accuracy", "rmse"])
    truth_column = s.CharField(help_text="Empty where the labels from all recorded votes stand in for the truth.")
    items, scored = s.IntegerField(), s.IntegerField(help_text="The items that have a truth.")
    least, most = s.IntegerField(), s.IntegerField(help_text="The range of the adaptive points.")
    points = PointSerializer(many=True)


class Tradeoffs(StudyRoutes):
    @extend_schema(summary="Compare accuracy and cost in a replay", responses=TradeoffSerializer)
    @action(["get"], detail=True, url_path=f"{ORDER}/tradeoff")
    def tradeoff(self, request: Request, pk: str, order_id: int) -> Response:
        order = get_object_or_404(Order, pk=order_id, job__study=self.get_object())
        return Response(TradeoffSerializer(asdict(tradeoff_of(order))).data)


def tradeoff_page(request: HttpRequest, study_id: int, order_id: int) -> HttpResponse:
    """With `?chart=svg` or `png`, its chart alone."""
    study, context = open_study(request, study_id)
    order = get_object_or_404(Order, pk=order_id, job__study=study)
    try:
        context["tradeoff"] = found = tradeoff_of(order)
        if (format := request.GET.get("chart")) in IMAGE_TYPES:
            image = chart_image(_chart(found), "svg" if format == "svg" else "png")
            return HttpResponse(image, content_type=IMAGE_TYPES[format])
    except Refusal as refusal:
        context["problem"] = str(refusal)
    return study_page(request, "tradeoff", context | {"order": order}, live=False)


def _chart(found: Tradeoff) -> Spec:
    adaptive = f"Adaptive, {found.least} to {found.most}"
    rows = [asdict(point) | {"kind": adaptive if point.confidence else "Fixed"} for point in found.points]
    title = "Accuracy" if found.truth_column else "Agreement with all votes"
    axis = {"title": title, "format": ".1~%"} if found.measure == "accuracy" else {"title": "Root mean square error"}
    votes_axis = {"title": "Votes for each item, on average", "tickMinStep": 1}
    return {
        "$schema": SCHEMA,
        "width": 560,
        "height": 300,
        "data": {"values": rows},
        "mark": {"type": "line", "point": {"size": 60}},
        "encoding": {
            "x": {"field": "votes_per_item", "type": "quantitative", "axis": votes_axis},
            "y": {"field": "score", "type": "quantitative", "scale": {"zero": False}, "axis": axis},
            "color": {"field": "kind", "type": "nominal", "legend": {"title": None, "orient": "top"}},
        },
    }
