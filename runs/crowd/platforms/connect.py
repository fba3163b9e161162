from collections.abc import Mapping

from runs.crowd.platforms.base import Person
from runs.crowd.platforms.recruiter import Redirecting, Redirects
from runs.crowd.platforms.registry import register_platform
from workflows.errors import BlockError


@register_platform
class Connect(Redirecting):
    """You make the project and pay on Connect, which adds each person's id to the link."""

    name = "connect"
    title = "CloudResearch Connect"
    Params = Redirects  # type: ignore[assignment]

    def check_live(self, project_id: int) -> None:
        if not (self.params.completed_url or self.block.study.completion_code):
            raise BlockError(
                "Nobody could finish on Connect. Copy its project's redirect URL to `completed_url`, or its code to "
                "`study.completion_code`.",
                param="completed_url",
            )

    def identify(self, query: Mapping[str, str]) -> Person:
        return self.person_in(query, "participantId", ["assignmentId", "projectId"])
