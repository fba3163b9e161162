"""Experimental groups: which `do` blocks of a graph are one study's conditions, and the rules that they share."""

from collections.abc import Mapping

from runs.crowd.params import DoParams
from runs.crowd.platforms.registry import platform_of
from runs.crowd.rules import StudyRules
from workflows.errors import BlockError
from workflows.spec import BlockSpec
from workflows.values import as_text


def members_of(label: str, blocks: Mapping[str, BlockSpec]) -> dict[str, BlockSpec]:
    block = blocks[label]
    if not (group := as_text(block.params.get("group"))):
        return {label: block}
    return {
        name: other
        for name, other in blocks.items()
        if other.type == block.type and as_text(other.params.get("group")) == group
    }


def with_shared_rules(params: DoParams, members: Mapping[str, BlockSpec]) -> DoParams:
    """Raises ValidationError where a member's own rules are wrong."""
    if len(members) == 1:
        return params
    _require_one_platform(params, members)
    stated = {label: StudyRules.model_validate(block.params.get("study", {})) for label, block in members.items()}
    first, *others = [label for label, rules in stated.items() if rules != StudyRules()] or [next(iter(stated))]
    for other in others:
        if stated[other] != stated[first]:
            message = f"“{first}” and “{other}” are in one group but differ in `study`. Set it on one of them only."
            raise BlockError(message, param="study")
    if clash := {question.name for question in stated[first].questions} & {q.name for q in params.questions}:
        raise BlockError(f"The group's study also has a question “{clash.pop()}”. Rename one.", param="task")
    return params.model_copy(update={"study": stated[first]})


def _require_one_platform(params: DoParams, members: Mapping[str, BlockSpec]) -> None:
    """They share one link, and so one way in and out."""
    platform = platform_of(params)
    for label, block in members.items():
        if block.params.get("platform", "link") != params.platform:
            raise BlockError(f"“{label}” is in the same group but on another platform. Use one.", param="platform")
        theirs = {name: value for name, value in block.params.items() if name in platform.Params.model_fields}
        if platform.same_across_group and platform.Params.model_validate(theirs) != platform.params:
            message = f"“{label}” is in the same group but has other settings for its platform. Make them the same."
            raise BlockError(message, param="platform")
