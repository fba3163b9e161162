"""A project's products for one date and source, as the engine sees them."""

import datetime as dt
from typing import Any

from django.db.models import Max, Min, Q, QuerySet
from django.utils import timezone

from runs.engine.frozen import load_plan
from runs.engine.products import Party, Supply
from runs.engine.states import State
from runs.models import Run, Source
from workflows.models import Declaration, Project

SOURCES_OFFERED = 30


def choose_batch(project: Project, *, date: dt.date | None = None, **origin: Any) -> Run:
    """A run that stands for the batch, and is not saved. What is not given is that of the latest run that fits.

    `origin` may hold a `source`, `seed` and `recording_id`.
    """
    fitting = _runs(project).filter(**origin).order_by("-date", "-pk").values("date", "source", "seed", "recording_id")
    latest = (date and fitting.filter(date=date).first()) or fitting.first()
    fields = {"date": timezone.now().date(), "source": Source.LIVE, **(latest or {}), **origin}
    return Run(project=project, **fields | ({"date": date} if date else {}))


def describe_batch(batch: Run) -> dict[str, Any]:
    runs = _runs(batch.project)
    rehearsals = runs.exclude(source=Source.LIVE).values("source", "seed", "recording").annotate(last=Max("pk"))
    own = _source(batch.source, batch.seed, batch.recording_id)
    sources = [_source(Source.LIVE, 0, None)]
    sources += [_source(r["source"], r["seed"], r["recording"]) for r in rehearsals.order_by("-last")[:SOURCES_OFFERED]]
    alike = runs.filter(**own) if batch.is_rehearsal else runs.filter(source=Source.LIVE)
    return {
        "date": batch.date,
        **own,
        **alike.aggregate(
            previous_date=Max("date", filter=Q(date__lt=batch.date)),
            next_date=Min("date", filter=Q(date__gt=batch.date)),
        ),
        "sources": sources if own in sources else [*sources, own],
    }


def products_of(batch: Run, *, search: str, available: bool | None, offset: int, limit: int) -> dict[str, Any]:
    """A page of the products by name, and how many match."""
    supply = Supply(batch)
    names = sorted(name for name in supply.names() if search.casefold() in name.casefold())
    if available is not None:
        producers = supply.parties(produces=True)
        names = [name for name in names if available != bool(supply.hold(producers[name]))]
    page = names[offset : offset + limit]
    producers, consumers = (supply.parties(produces=produces, products=set(page)) for produces in (True, False))
    results = [
        {
            "name": name,
            "available": not (hold := supply.hold(producers[name])),
            "held_by": hold,
            "producers": [_party(party) for party in producers[name]],
            "consumers": [_party(party) for party in consumers[name]],
        }
        for name in page
    ]
    return {"count": len(names), "results": results}


def suppliers_of(run: Run) -> list[dict[str, Any]]:
    """Other workflows' producers of what the run requires: those whose outputs it took, or else those it waits for."""
    required = dict.fromkeys(name for block in load_plan(run.graph_id).spec.blocks.values() for name in block.requires)
    declared = Supply(run).parties(produces=True) if required else {}
    bounds = run.steps.filter(bound__isnull=False).values_list("bound", flat=True)
    taken = {product: hashes for bound in bounds for product, hashes in (bound or {}).items()}
    found = []
    for product in required:
        others = {party.name: party for party in declared[product] if party.workflow_id != run.workflow_id}
        parties = [_party(party) for party in others.values()]
        if product in taken:
            parties = [_as_taken(name, output, others.get(name)) for name, output in taken[product].items()]
        found.append({"name": product, "producers": parties})
    return found


def _as_taken(name: str, output_hash: str | None, now: Party | None) -> dict[str, Any]:
    """The producer may have run again, or gone, since its output was taken."""
    if now and now.is_done and now.output_hash == output_hash:
        return _party(now)
    return _party(Party(0, name, state=State.FINISHED if output_hash else State.SKIPPED))


def _runs(project: Project) -> QuerySet[Run]:
    involved = Declaration.objects.filter(workflow__project=project).values("workflow_id")
    return project.runs.filter(version__isnull=False, parent=None, workflow_id__in=involved).order_by()


def _source(source: str, seed: int, recording: str | None) -> dict[str, Any]:
    is_live = source == Source.LIVE
    return {"source": str(source), "seed": 0 if is_live else seed, "recording": None if is_live else recording}


def _party(party: Party) -> dict[str, Any]:
    return {
        "name": party.name,
        "workflow": party.workflow_id or None,
        "run": party.run_id,
        "run_state": party.run_state,
        "label": party.label,
        "state": State.NOT_STARTED if party.state == State.READY else party.state,
        "reason": party.reason,
    }
