"""The prompt that a task's design gives for one of the project's items. Nothing is sent or stored."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from runs.crowd.participation.preview import DesignSerializer, SampleSerializer, take_sample
from runs.crowd.platforms.model.asks import user_message
from runs.crowd.platforms.model.prompts import Prompt, check_task, system_message
from workflows.errors import BlockError
from workflows.models import Project, Role, Workflow
from workflows.web.api import ProjectViewSet, checked


def readable(message: dict[str, Any]) -> str:
    if isinstance(content := message["content"], str):
        return content
    return "\n".join(part["text"] if "text" in part else f"[image: {part['image_url']['url']}]" for part in content)


def preview_prompt(project: Project, *, task: list[Any], item: int, instructions: str) -> dict[str, Any]:
    sample = take_sample(project, task, item)
    try:
        check_task(sample.elements)
    except BlockError as error:
        sample.problems.append(str(error))
    prompt = Prompt(sample.elements, instructions, sample.shown, seed="preview")
    system = {"role": "system", "content": system_message(instructions)}
    messages = [system, user_message(prompt.parts, lambda picture: picture.name)]
    return {
        "messages": [{"role": message["role"], "text": readable(message)} for message in messages],
        "schema": prompt.schema,
        "item": sample.item,
        "item_count": project.item_count,
        "made_up": sample.made_up,
        "problems": sample.problems,
    }


class PromptPreviewSerializer(SampleSerializer):
    messages = s.ListField(child=s.DictField(), help_text="Each has `role` and `text`, with images by name.")
    schema = s.JSONField(help_text="Of the reply.")


class PromptPreview(ProjectViewSet):
    queryset = Workflow.objects.select_related("project")
    role_to_write = Role.VIEWER  # nothing is written

    @extend_schema(request=DesignSerializer, responses=PromptPreviewSerializer)
    def create(self, request: Request, pk: int) -> Response:
        """See the prompt and schema that a model would get for one of the project's items. Nothing is sent."""
        return Response(preview_prompt(self.get_object().project, **checked(DesignSerializer, request.data)))
