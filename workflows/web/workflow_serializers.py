"""The shapes of the workflow routes' requests and replies."""

from typing import Any

from rest_framework import serializers as s

from workflows.models import Version, Workflow
from workflows.web.parsers import JsonField

Shape = s.Serializer[Any]
LARGEST = 2**31 - 1


def _number(**options: Any) -> s.IntegerField:
    return s.IntegerField(min_value=0, max_value=LARGEST, **options)


class WorkflowSerializer(s.ModelSerializer[Workflow]):
    version = s.IntegerField(read_only=True, allow_null=True, help_text="The latest saved version's number.")
    url = s.CharField(source="get_absolute_url", read_only=True)

    class Meta:
        model = Workflow
        fields = ["id", "project", "name", "version", "url", "created_at"]


class CreatedWorkflowSerializer(WorkflowSerializer):
    notices = s.ListField(child=s.CharField(), read_only=True)

    class Meta(WorkflowSerializer.Meta):
        fields = [*WorkflowSerializer.Meta.fields, "notices"]


class WorkflowNameSerializer(Shape):
    name = s.CharField(max_length=200)


class NewWorkflowSerializer(Shape):
    project = _number()
    name = s.CharField(max_length=200, default="Untitled workflow", help_text="Files and templates bring their own.")
    drawing = JsonField(required=False, help_text="Start with this draft.")
    file = s.FileField(required=False, help_text="Start from this workflow file.")
    template = s.CharField(required=False, help_text="Start from this template.")
    with_items = s.BooleanField(default=True, help_text="Add the file's or template's items, if the project has none.")


class DrawingSerializer(Shape):
    drawing = JsonField(help_text="The workflow's document, with its blocks as a list.")


class RevisionSerializer(Shape):
    revision = _number(help_text="The draft's revision that you last read or wrote.")


class SaveVersionSerializer(RevisionSerializer):
    base = _number(help_text="The version that your changes started from, or 0.")


class WriteDraftSerializer(SaveVersionSerializer, DrawingSerializer):
    pass


class RestoreSerializer(RevisionSerializer):
    version = _number()


class ImportFileSerializer(RevisionSerializer):
    file = s.FileField()


class StandingSerializer(SaveVersionSerializer):
    version = _number(help_text="The latest saved version, or 0.")
    changed = s.BooleanField(help_text="Whether the draft was written since it was last saved as a version.")
    saved_by = s.CharField()


class DraftSerializer(StandingSerializer, DrawingSerializer):
    notices = s.ListField(child=s.CharField(), required=False)


class VersionSerializer(s.ModelSerializer[Version]):
    saved_by = s.CharField(allow_null=True)

    class Meta:
        model = Version
        fields = ["number", "saved_by", "saved_at"]


class WhichVersionSerializer(Shape):
    version = _number(required=False, help_text="The draft, unless given.")


class ComparisonSerializer(Shape):
    old = _number(help_text="A version's number, or 0 for an empty workflow.")
    new = _number(required=False, help_text="The draft, unless given.")


class DifferenceSerializer(Shape):
    kind = s.CharField(help_text="added, removed, renamed, changed or moved")
    block = s.CharField(allow_null=True)
    summary = s.CharField()
    lines = s.ListField(child=s.CharField())


class CheckSerializer(Shape):
    problems = s.ListField(child=s.DictField(), help_text="Each with `message`, `block`, `location` and `code_line`.")
    blocks = s.ListField(child=s.DictField(), help_text="Each block's `id`, `ports` and input `columns`.")


class DeletionCostSerializer(Shape):
    versions = s.IntegerField()
    runs = s.IntegerField()
    live_answers = s.IntegerField()


class BlockTypeSerializer(Shape):
    name = s.CharField()
    title = s.CharField()
    category = s.CharField()
    description = s.CharField()
    schema = s.DictField(help_text="The JSON Schema of its parameters.")


class WorkflowTemplateSerializer(Shape):
    key = s.CharField()
    document = s.DictField()
    items = s.ListField(child=s.DictField())
