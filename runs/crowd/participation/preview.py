"""A task's design drawn on one of the project's items, as participants would see it. Nothing is stored."""

from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import orjson
from django.http import HttpRequest, QueryDict
from django.template.loader import render_to_string
from drf_spectacular.utils import extend_schema
from pydantic import TypeAdapter, ValidationError
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.crowd.participation.forms import PageForm
from runs.crowd.participation.markdown import markdown_html
from runs.crowd.participation.media import missing_media
from runs.crowd.participation.screens import RIGHT_TO_LEFT
from runs.crowd.participation.words import ENGLISH
from runs.crowd.task import Element, check_conditions
from runs.crowd.task.base import MEDIA
from workflows.items import ItemList
from workflows.media import media_files
from workflows.models import Project, Role, Workflow
from workflows.values import Row, as_text
from workflows.web.api import ProjectViewSet, checked


@dataclass
class Preview:
    html: str
    item: int
    item_count: int
    made_up: list[str]
    problems: list[str]
    responses: dict[str, Any] | None


@dataclass
class Sample:
    elements: list[Element]
    item: int
    shown: dict[str, str]
    made_up: list[str]
    problems: list[str]


def take_sample(project: Project, task: list[Any], item: int) -> Sample:
    """A part that is still half written is left out, so that the rest can be seen."""
    elements, problems = _usable(task)
    item = max(min(item, project.item_count), 1)
    row: Row = next((orjson.loads(found.data) for found in ItemList(project)[item - 1 : item]), {})
    columns = dict.fromkeys(column for element in elements for column in element.columns())
    real = {column: as_text(row.get(column)) for column in columns if row and column in project.item_columns}
    made_up = {column: _stand_in(project, elements, column) for column in columns if column not in real}
    shown = real | made_up
    for cell in missing_media([e for e in elements if made_up.keys().isdisjoint(e.columns())], [shown], project.pk):
        problems.append(f"“{cell[:100]}” is neither a web address nor a file of that kind under Media.")
    return Sample(elements, item, shown, list(made_up), problems)


def draw_preview(
    project: Project,
    *,
    task: list[Any],
    item: int = 1,
    title: str = "",
    instructions: str = "",
    words: dict[str, str] | None = None,
    language: str = "en",
    form: str | None = None,
    request: HttpRequest | None = None,
) -> Preview:
    sample = take_sample(project, task, item)
    elements, item, shown = sample.elements, sample.item, sample.shown
    posted = None if form is None else QueryDict(form)
    page = PageForm(
        elements, {item: shown}, posted, seed="preview", project_id=project.pk, words=ENGLISH | (words or {})
    )
    context = {
        "form": page,
        "title": title or page.words["untitled"],
        "instructions": markdown_html(instructions, project.pk),
        "language": language,
        "direction": "rtl" if language.partition("-")[0] in RIGHT_TO_LEFT else "ltr",
    }
    html = render_to_string("crowd/parts/preview.html", context, request)
    responses = page.responses[item] if posted is not None and page.is_valid else None
    return Preview(html, item, project.item_count, sample.made_up, sample.problems, responses)


@cache
def _element_reader() -> TypeAdapter[Element]:
    return TypeAdapter(Element)


def _usable(task: list[Any]) -> tuple[list[Element], list[str]]:
    elements, problems = [], []
    for number, given in enumerate(task, 1):
        try:
            elements.append(_element_reader().validate_python(given))
        except ValidationError:
            problems.append(f"Part {number} is left out until its settings are complete.")
    if not problems:
        try:
            check_conditions(elements)
        except ValueError as error:
            problems.append(str(error))
    return elements, problems


def _stand_in(project: Project, elements: list[Element], column: str) -> str:
    """For a column that only a run would give."""
    formats = [format for element in elements for name, format in element.cells() if name == column]
    if formats and formats[0] in MEDIA:
        file = media_files(project.pk).filter(content__content_type__startswith=formats[0]).first()
        return file.name if file else column
    if any(getattr(element, "options_column", "") == column for element in elements):
        return "First option|Second option|Third option"
    return f"A made-up value of “{column}”. A run puts each item's own here."


class DesignSerializer(serializers.Serializer[Any]):
    task = serializers.ListField(child=serializers.JSONField(), max_length=200, help_text="A `do` block's `task`.")
    item = serializers.IntegerField(default=1, min_value=1, help_text="Its place among the project's items.")
    instructions = serializers.CharField(default="", allow_blank=True, max_length=50_000, trim_whitespace=False)


class PreviewRequestSerializer(DesignSerializer):
    title = serializers.CharField(default="", allow_blank=True, max_length=200)
    words = serializers.DictField(child=serializers.CharField(allow_blank=True, max_length=2000), required=False)
    language = serializers.CharField(default="en", max_length=40)
    form = serializers.CharField(
        required=False, allow_blank=True, help_text="The page's fields, URL-encoded, to see what would be stored."
    )


class SampleSerializer(serializers.Serializer[Any]):
    item = serializers.IntegerField()
    item_count = serializers.IntegerField()
    made_up = serializers.ListField(child=serializers.CharField(), help_text="The columns that the items lack.")
    problems = serializers.ListField(child=serializers.CharField())


class PreviewSerializer(SampleSerializer):
    html = serializers.CharField(help_text="The whole page.")
    responses = serializers.JSONField(allow_null=True, help_text="By question, where `form` is given and valid.")


class PreviewViewSet(ProjectViewSet):
    queryset = Workflow.objects.select_related("project")
    role_to_write = Role.VIEWER  # nothing is written

    @extend_schema(request=PreviewRequestSerializer, responses=PreviewSerializer)
    def create(self, request: Request, pk: int) -> Response:
        """Draw a task's design on one of the project's items. Nothing is stored."""
        project, asked = self.get_object().project, checked(PreviewRequestSerializer, request.data)
        return Response(asdict(draw_preview(project, request=request._request, **asked)))
