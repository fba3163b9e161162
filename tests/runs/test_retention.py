from datetime import timedelta

import pytest
from django.apps import apps
from django.db.models import F

from runs import housekeeping, reports, retention, services
from runs.engine.recomputing import is_removed
from runs.models import CacheEntry, Chunk, Event, Run
from runs.money import budgets, ledger
from runs.reruns import rerun_from
from tests.lab import code, crowd_task, states, texts
from tests.runs.crowd.people import Person

CHAIN = {
    "many": code("return [{'n': n} for n in range(2000)]", cache=True),
    "double": code("return [{'n': 2 * row['n']} for row in input['many']]", "many", cache=True),
    "total": code("return sum(row['n'] for row in input['double'])", "double"),
}
TOTAL = {"total": 2 * sum(range(2000))}


def grow_old():
    Run.objects.update(ended_at=F("ended_at") - timedelta(days=31), started_at=F("started_at") - timedelta(days=31))


def removed(run):
    return {step.label for step in run.steps.all() if is_removed(reports.block_outputs(run, step.label))}


@pytest.fixture
def thinned(lab):
    lab.finish(run := lab.start(CHAIN))
    grow_old()
    retention.keep_for(30)
    housekeeping.tidy()
    return run


def test_nothing_goes_unless_asked_and_a_dry_run_counts_what_would(lab, admin_client):
    lab.finish(run := lab.start(CHAIN))
    lab.run(CHAIN)  # which shares two entries
    grow_old()
    housekeeping.tidy()
    events = Event.objects.count()

    def put(**body):
        return admin_client.put("/api/retention/", body, "application/json")

    assert put(days=30, dry_run=True).json() == {
        "days": None,
        "would_remove": {"runs": 2, "outputs": 2, "events": events},
    }
    assert put(days=32, dry_run=True).json()["would_remove"] == {"runs": 0, "outputs": 0, "events": 0}
    assert "2 intermediate outputs" in admin_client.post("/admin/retention/", {"days": 30, "try": 1}).text
    assert put(days=0).status_code == 400
    assert (retention.kept_days(), removed(run), Event.objects.count()) == (None, set(), events)
    assert Chunk.objects.exists()

    assert "30 days after" in admin_client.post("/admin/retention/", {"days": 30, "save": 1}, follow=True).text
    housekeeping.tidy()
    assert (removed(run), Event.objects.count(), Chunk.objects.count()) == ({"many", "double"}, 0, 0)
    assert put(days=None).json() == {"days": None}


def test_answers_money_products_results_and_what_people_were_shown_stay(lab):
    blocks = {
        "first": code("return input['default']"),
        "shown": code("return input['first']", "first"),
        "ask": crowd_task("shown", votes=1),
        "labels": {"type": "aggregate", "after": ["ask"]},
        "product": code("return input['labels']", "labels", produces="labels"),
        "count": code("return len(input['product'])", "product"),
        "result": code("return input['count']", "count"),
    }
    run = lab.start(blocks, items=texts(2))
    lab.work()
    budgets.set_budget(project_id=lab.project.pk, scope="run", owner_id=run.pk, text="£5")
    ledger.reserve(key="k", run=run, label="ask", amount=ledger.Money(300, "GBP"))
    ledger.spend(key="k", reservation="k", kind="reward", amount=ledger.Money(100, "GBP"))
    Person().work()
    lab.work()
    grow_old()

    def everything():
        kept = [model for model in apps.get_models() if model._meta.app_label in ("crowd", "money")]
        return reports.report(run.pk), [list(model.objects.order_by("pk").values()) for model in kept]

    before = everything()
    retention.thin(30)
    housekeeping.remove_unused_outputs(grace=0)
    assert removed(run) == {"first", "count"}
    assert everything() == before and before[0]["outputs"] == {"result": 2}
    assert len(reports.block_outputs(run, "ask")["out"].data()) == 2
    assert lab.run({"user": code("return len(input['labels']['Study.product'])", requires="labels")}, name="B")[
        "outputs"
    ] == {"user": 2}


def test_what_a_recent_or_unfinished_run_uses_stays(lab):
    lab.finish(old := lab.start(CHAIN))
    lab.finish(failed := lab.start(CHAIN | {"total": code("return 1 / 0", "double")}, name="Failed"))
    grow_old()
    assert lab.run({"many": CHAIN["many"]})["blocks"]["many"]["cached"]
    retention.thin(30)
    assert (removed(old), removed(failed)) == ({"double"}, {"many"})
    services.retry_run(failed)
    assert "ZeroDivisionError" in lab.finish(failed)["blocks"]["total"]["error"]


def test_a_new_run_and_a_rerun_compute_what_is_missing(lab, thinned):
    [rerun] = rerun_from(run=thinned, label="total")
    assert lab.finish(rerun)["outputs"] == TOTAL
    assert "Computing “many” again" in rerun.steps.get(label="total").past_attempts.get().log
    report = lab.run(CHAIN)
    assert report["outputs"] == TOTAL and not any(block["cached"] for block in report["blocks"].values())


def test_a_rerun_never_mixes_kept_outputs_with_one_that_came_out_differently(lab, thinned):
    CacheEntry.objects.filter(label="many").update(former_outputs=[["out", "0" * 32]])
    [rerun] = rerun_from(run=thinned, label="total")
    assert "now gives another. Rerun from “many”" in lab.finish(rerun)["blocks"]["total"]["error"]
    assert set(states(lab.finish(rerun_from(run=thinned, label="many")[0])).values()) == {"finished"}


def test_pages_and_the_api_say_what_was_removed(lab, thinned, admin_client):
    api, newer = f"/api/runs/{thinned.pk}/", lab.run(CHAIN)["run"]
    details = admin_client.get(f"{api}block/?label=double").json()
    assert [each.get("is_removed") for each in details["inputs"] + details["outputs"]] == [True, True]
    assert details["status"]["rows"] == 2000
    for address in ("rows/?label=double", "download/?label=double&format=json", "rows/?label=total&input=double"):
        refused = admin_client.get(api + address)
        assert refused.status_code == 400 and "removed to save space" in refused.json()["detail"]
    compared = admin_client.get(f"{api}compare/?other={newer}").json()
    assert [block["same_output"] for block in compared["results"]] == [True] * 3
    [reason] = admin_client.get(f"/api/runs/{newer}/block/?label=double").json()["cache"]["reasons"]
    assert "removed to save space" in reason["text"]
    assert admin_client.get(f"{api}bundle/")["Content-Type"] == "application/zip"
    for page in (api, f"/runs/{thinned.pk}/report/", f"/runs/{thinned.pk}/", f"{api}products/", "/api/cache-entries/"):
        assert admin_client.get(page).status_code == 200
