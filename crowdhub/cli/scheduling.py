"""A workflow's schedule, at the terminal."""

from typing import Any

from django.contrib.auth.models import User

from crowdhub.cli.money import find_project, say
from runs.models import Source
from runs.schedules.api import ScheduleSerializer
from runs.schedules.budget import money_budget
from runs.schedules.models import Schedule
from runs.schedules.services import save_schedule
from runs.schedules.times import Timetable
from workflows.access import role_in
from workflows.errors import Refusal, suggest
from workflows.models import Role, Workflow
from workflows.versions import latest_version, spec_of

OPTIONS = {"budget": "answers", "money_budget": "budget"}  # where their names are not the fields'


def schedule(project: str, name: str, changes: dict[str, Any], *, author: str | None) -> None:
    workflows = find_project(project).workflows
    if not (workflow := workflows.filter(name=name.strip()).first()):
        names = workflows.values_list("name", flat=True)
        raise Refusal(f"The project “{project}” has no workflow “{name}”. {suggest(name, names)}")
    schedules = list(workflow.schedules.all())
    if not schedules and "cron" not in changes:
        raise Refusal(f"“{workflow.name}” has no schedule. Give --cron to make one.")
    if changes or author:
        if len(schedules) > 1:
            raise Refusal(f"“{workflow.name}” has {len(schedules)} schedules. Change them on the Schedules tab.")
        new = Schedule(workflow=workflow, time_zone=spec_of(latest_version(workflow)).time_zone)
        schedules = [save_schedule((schedules or [new])[0], by=_author(workflow, author), **_checked(changes))]
    for each in schedules:
        say(_describe(each), err=False)


def _checked(changes: dict[str, Any]) -> dict[str, Any]:
    given = ScheduleSerializer(data=changes, partial=True)
    if not given.is_valid():
        field, errors = next(iter(given.errors.items()))
        raise Refusal(f"--{OPTIONS.get(field, field).replace('_', '-')}: {errors[0]}")
    return given.validated_data


def _author(workflow: Workflow, username: str | None) -> User:
    """A schedule's runs are started in a person's name, and stop when that person leaves the project."""
    if username:
        user = User.objects.filter(username=username).first()
        if not user or (role_in(workflow.project_id, user) or 0) < Role.EDITOR:
            raise Refusal(f"“{username}” is not an editor of the project. Name one with --author.")
    elif not (user := User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()):
        raise Refusal("A schedule needs an author, and there is no administrator. Run `crowdhub setup-link`.")
    return user


def _describe(schedule: Schedule) -> str:
    timetable = Timetable(schedule.cron, schedule.time_zone)
    how = "runs" if schedule.source == Source.LIVE else "rehearses"
    lines = [f"{schedule} {how} “{schedule.workflow.name}”: {timetable.description} ({schedule.time_zone})."]
    limits = [f"{schedule.budget:,} answers" if schedule.budget is not None else "", money_budget(schedule)]
    if any(limits):
        lines.append(f"Its budget is {' and '.join(filter(None, limits))}.")
    if schedule.next_at:
        lines.append(f"It is next due on {timetable.spell(schedule.next_at)}, if `crowdhub serve` is running.")
    else:
        lines.append(f"It is off. {schedule.stopped_because}".strip())
    return "\n".join(lines)
