"""A project's Schedules tab."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from runs.schedules import budget, services
from runs.schedules.models import MAX_OFFSET, Schedule
from runs.schedules.times import Timetable, zone_names
from workflows.errors import Refusal
from workflows.models import Project, Role, Version, Workflow
from workflows.values import as_text
from workflows.versions import latest_version, spec_of
from workflows.web.project_pages import project_page


class OptionalJSON(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        return "" if value is None else super().prepare_value(value)


class ScheduleForm(forms.Form):
    cron = forms.CharField(
        label="Cron expression",
        max_length=200,
        widget=forms.TextInput({"class": "mono", "autocomplete": "off", "spellcheck": "false"}),
        help_text="Minute, hour, day of the month, month, day of the week.",
    )
    time_zone = forms.CharField(max_length=64, widget=forms.TextInput({"list": "zones", "autocomplete": "off"}))
    source = forms.ChoiceField(
        label="Kind of run", choices=[("simulated", "Simulated rehearsal: free"), ("live", "Live: may cost money")]
    )
    budget = forms.IntegerField(
        label="Budget, in answers",
        min_value=0,
        max_value=10**9,
        required=False,
        help_text="For the schedule's whole life. A live schedule that asks people needs one.",
    )
    money_budget = forms.CharField(
        label="Budget, in money",
        max_length=300,
        required=False,
        help_text="Such as £200, for its whole life too. A live schedule on a paid platform needs one.",
    )
    date_offset = forms.IntegerField(
        label="Date offset, in days",
        min_value=-MAX_OFFSET,
        max_value=MAX_OFFSET,
        help_text="The run is for the local date of its firing, plus this. -1 is the day before.",
    )
    allow_overlap = forms.BooleanField(label="Start even while its last run is still active", required=False)
    is_on = forms.BooleanField(label="Switched on", required=False)

    def __init__(self, data: Any, schedule: Schedule, defaults: dict[str, Any]) -> None:
        initial = forms.model_to_dict(schedule) | {"money_budget": budget.money_budget(schedule)}
        super().__init__(data, initial=initial, label_suffix="")
        self._parameters = {f"parameter:{name}": name for name in defaults}
        for key, name in self._parameters.items():
            field = OptionalJSON if isinstance(defaults[name], list | dict) else forms.CharField
            widget = forms.TextInput({"placeholder": as_text(defaults[name])[:200]})
            self.fields[key] = field(label=name, required=False, widget=widget, initial=schedule.parameters.get(name))

    def parameter_fields(self) -> list[forms.BoundField]:
        return [self[key] for key in self._parameters]

    def values(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        given = {name: values.pop(key) for key, name in self._parameters.items()}
        return values | {"parameters": {name: value for name, value in given.items() if value not in ("", None)}}


@project_page()
def schedule_list(request: HttpRequest, project: Project) -> HttpResponse:
    schedules = services.with_last_firing(_of(project)).order_by("workflow__name", "pk")
    page = Paginator(schedules, 50).get_page(request.GET.get("page"))
    spending = budget.spending_of(page)
    rows = [(each, spending[each.pk], _next_time(each)) for each in page]
    context = {"page_obj": page, "rows": rows, "workflows": _saved_workflows(project)}
    return TemplateResponse(request, "schedules/list.html", context)


@project_page()
def schedule_page(request: HttpRequest, project: Project, schedule_id: int) -> HttpResponse:
    schedule = get_object_or_404(_of(project), pk=schedule_id)
    timetable = Timetable(schedule.cron, schedule.time_zone)
    page = Paginator(schedule.firings.select_related("run"), 25).get_page(request.GET.get("page"))
    context = {
        "schedule": schedule,
        "next_time": _next_time(schedule),
        "spent": budget.spending_of([schedule])[schedule.pk],
        "parameters": [(name, as_text(value)) for name, value in schedule.parameters.items()],
        "page_obj": page,
        "firings": [(firing, timetable.spell(firing.due_at)) for firing in page],
    }
    return TemplateResponse(request, "schedules/schedule.html", context)


@project_page(read=Role.EDITOR)
def edit(request: HttpRequest, project: Project, schedule_id: int | None = None) -> HttpResponse:
    if schedule_id is None:
        asked = request.GET.get("workflow", "")[:18]
        workflow = get_object_or_404(_saved_workflows(project), pk=asked if asked.isdecimal() else 0)
        schedule = Schedule(workflow=workflow, cron="0 9 * * MON-FRI")
    else:
        schedule = get_object_or_404(_of(project), pk=schedule_id)
    spec = spec_of(latest_version(schedule.workflow))
    if schedule_id is None:
        schedule.time_zone = spec.time_zone
    form = ScheduleForm(request.POST if request.method == "POST" else None, schedule, spec.parameters)
    if form.is_valid():
        try:
            return redirect(services.save_schedule(schedule, by=request.user, **form.values()))
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return TemplateResponse(request, "schedules/edit.html", {"schedule": schedule, "form": form, "zones": zone_names()})


@require_POST
@project_page()
def switch(request: HttpRequest, project: Project, schedule_id: int) -> HttpResponse:
    schedule = get_object_or_404(_of(project), pk=schedule_id)
    try:
        services.save_schedule(schedule, by=request.user, is_on="on" in request.POST)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("schedules", project.pk) if "listed" in request.POST else redirect(schedule)


@require_POST
@project_page()
def delete(request: HttpRequest, project: Project, schedule_id: int) -> HttpResponse:
    schedule = get_object_or_404(_of(project), pk=schedule_id)
    try:
        services.delete_schedule(schedule, by=request.user)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect(schedule)
    messages.success(request, "Deleted the schedule. Its runs stay.")
    return redirect("schedules", project.pk)


def _of(project: Project) -> QuerySet[Schedule]:
    return Schedule.objects.filter(workflow__project=project)


def _saved_workflows(project: Project) -> QuerySet[Workflow]:
    return project.workflows.filter(Exists(Version.objects.filter(workflow=OuterRef("pk"))))


def _next_time(schedule: Schedule) -> str:
    return Timetable(schedule.cron, schedule.time_zone).spell(schedule.next_at) if schedule.next_at else "—"
