"""How lists of runs are narrowed, on pages and in the API alike."""

import django_filters as filters
from django.db.models import QuerySet

from runs.engine.states import State
from runs.models import STATES, CacheEntry, Run, Source
from workflows.web.filters import IdFilter, MomentFilter

BLOCK_ONLY_STATES = {State.NOT_STARTED, State.READY, State.SKIPPED}
RUN_STATES = [(state, name.capitalize()) for state, name in STATES if state not in BLOCK_ONLY_STATES]


class RunFilter(filters.FilterSet):
    project = IdFilter()
    workflow = IdFilter()
    state = filters.ChoiceFilter(choices=RUN_STATES)
    source = filters.ChoiceFilter(choices=Source.choices)
    started_after = MomentFilter("started_at", "gte")
    started_before = MomentFilter("started_at", "lt")
    started_by = filters.CharFilter("started_by__username", help_text="A username.")
    trial = filters.BooleanFilter("version", "isnull", help_text="Whether the editor ran it to try a block.")
    date = filters.DateFilter(help_text="The day that the run is for.")
    parent = IdFilter()
    child = filters.BooleanFilter(
        "parent", "isnull", exclude=True, help_text="Sub-workflows' runs, which show only with this or `parent`."
    )

    class Meta:
        model = Run
        fields: list[str] = []

    def filter_queryset(self, queryset: QuerySet[Run]) -> QuerySet[Run]:
        asked = self.form.cleaned_data
        runs: QuerySet[Run] = super().filter_queryset(queryset)
        return runs if asked.get("parent") or asked.get("child") else runs.filter(parent=None)


class CacheEntryFilter(filters.FilterSet):
    project = IdFilter("workflow__project")
    workflow = IdFilter()
    run = IdFilter()
    label = filters.CharFilter(strip=False)
    reusable = filters.BooleanFilter(method="_reusable")

    class Meta:
        model = CacheEntry
        fields: list[str] = []

    def _reusable(self, entries: QuerySet[CacheEntry], name: str, wanted: bool) -> QuerySet[CacheEntry]:
        return entries.exclude(key="") if wanted else entries.filter(key="")


def listed_runs() -> QuerySet[Run]:
    return Run.objects.select_related("project", "workflow", "version", "started_by").defer(
        "project__description", "project__item_columns", "version__description", "version__notes"
    )
