import datetime as dt

import pytest

from runs.crowd.recruiting import tending
from runs.models import Run
from runs.money import services
from runs.money.models import Shortfall
from runs.notifications import outbox
from runs.schedules import firing
from runs.schedules.models import Schedule
from runs.schedules.services import save_schedule
from runs.services import cancel_run
from tests.lab import code, crowd_task, texts
from tests.runs.crowd.people import Person
from tests.runs.money.shop import bought
from workflows.errors import Refusal
from workflows.items import add_items
from workflows.models import Role


@pytest.fixture
def ask(lab, client, sign_in):
    sign_in()
    add_items(project=lab.project, rows=texts(4))

    def post(route, blocks, **fields):
        return client.post(f"/api/{route}/", {"workflow": lab.save(blocks).pk, "source": "live", **fields}).json()

    return post


def answer_and_pay(lab, run_id):
    lab.work()
    Person().work()
    lab.work()
    tending.work()
    return lab.finish(Run.objects.get(pk=run_id))


def put_budget(client, route, budget):
    return client.put(f"/api/{route}/budget/", {"budget": budget}, "application/json")


def test_a_run_costs_what_was_quoted_and_a_repeat_needs_no_budget(lab, ask):
    blocks = {"ask": bought()}
    quote = ask("quotes", blocks)
    assert (quote["totals"], quote["certainty"], quote["suggested_budget"]) == ({"GBP": 160}, "exact", "1.60 GBP")
    assert quote["blocks"][0]["cost_summary"] == "Costs £1.60, with £0.40 in fees and tax."
    assert "can spend money. It costs £1.60" in ask("runs", blocks)["detail"]
    assert "The run spends GBP" in ask("runs", blocks, budget="$5")["detail"]
    assert "not an amount" in ask("runs", blocks, budget="lots")["detail"]
    assert not Run.objects.exists()
    report = answer_and_pay(lab, ask("runs", blocks, budget="1.60")["id"])
    assert (report["state"], report["blocks"]["ask"]["spent"]) == ("finished", {"GBP": 160})
    assert report["money"]["accounts"][0]["left"] == 0
    again = lab.finish(Run.objects.get(pk=ask("runs", blocks)["id"]))
    assert (again["state"], "money" in again) == ("finished", False)


def test_what_cannot_spend_needs_no_budget_and_is_not_harmed_by_one(ask):
    assert not ask("quotes", {"ask": crowd_task()})["needs_budget"]
    assert "id" in ask("runs", {"ask": crowd_task()})
    assert "id" in ask("runs", {"ask": crowd_task()}, budget="5")
    assert "id" in ask("runs", {"ask": bought()}, source="simulated")


def test_a_cost_that_is_not_sure_says_so(lab, ask):
    later = ask("quotes", {"some": code('return input["default"][:1]'), "ask": bought("some")})
    assert (later["certainty"], later["blocks"][0]["buys"]) == ("estimate", None)
    assert "about £1.60" in later["summary"]
    assert "if it gets as many items as the run has (4)" in later["blocks"][0]["cost_summary"]
    blocks = {"ask": bought(is_down=True)}
    down = ask("quotes", blocks)
    assert (down["certainty"], down["needs_budget"], down["suggested_budget"]) == ("unknown", True, "")
    assert answer_and_pay(lab, ask("runs", blocks, budget="2")["id"])["money"]["budget"] == "2.00 GBP"


def test_two_currencies_are_quoted_and_budgeted_apart(ask):
    blocks = {"here": bought(), "there": bought(currency="USD", votes=2)}
    assert ask("quotes", blocks)["summary"] == "It costs £1.60 and $3.20 in all, with fees."
    assert "several currencies" in ask("runs", blocks, budget="10")["detail"]
    assert "id" in ask("runs", blocks, budget="£2 + $4")


def test_at_the_limit_people_are_told_once_and_only_the_right_ones_can_raise_it(lab, ask, client, sign_in):
    services.set_project_budget(lab.project, "£1.50")
    run = Run.objects.get(pk=ask("runs", {"ask": bought()}, budget="1")["id"])
    report = lab.finish(run)
    assert report["state"] == "waiting"
    assert [lack["scope"] for lack in report["money"]["waiting"][0]["lacks"]] == ["run", "project"]
    assert put_budget(client, f"runs/{run.pk}", "2").status_code == 200
    assert put_budget(client, f"projects/{lab.project.pk}", "2").status_code == 403
    assert lab.finish(run)["money"]["accounts"][0]["reserved"] == 0
    outbox.tell_some(hold=False)
    [told] = lab.project.notifications.filter(kind="needs_person")
    assert "needs £1.60" in told.body
    sign_in(Role.OWNER)
    assert put_budget(client, f"projects/{lab.project.pk}", "2").json()["waiting"] == []
    assert answer_and_pay(lab, run.pk)["state"] == "finished"


def test_a_run_out_of_budget_can_finish_with_what_there_is(lab, ask, client):
    answer_and_pay(lab, ask("runs", {"ask": bought()}, budget="2")["id"])
    run = Run.objects.get(pk=ask("runs", {"ask": bought(votes=3)}, budget="1")["id"])
    assert client.post(f"/api/runs/{run.pk}/finish/").status_code == 409
    lab.work()
    assert client.post(f"/api/runs/{run.pk}/finish/").status_code == 200
    report = lab.finish(run)
    assert (report["state"], len(report["outputs"]["ask"])) == ("finished", 4)
    assert (report["blocks"]["ask"]["answers_missing"], report["money"]["accounts"][0]["spent"]) == (8, 0)


def test_money_that_one_run_gives_back_lets_another_go_on(lab):
    services.set_project_budget(lab.project, "£2")
    runs = []
    for name in "AB":
        runs.append(lab.start({"ask": bought()}, name=name, items=texts(4), budget="2"))
        lab.work()
    assert Shortfall.objects.get().run == runs[1]
    cancel_run(runs[0])
    assert lab.finish(runs[1])["money"]["waiting"]  # until its platform says that nothing more can be owed
    tending.work()
    assert lab.finish(runs[1])["money"]["accounts"][0]["reserved"] == 160


def test_a_run_stops_waiting_for_money_when_another_has_bought_its_answers(lab, ask):
    poor = Run.objects.get(pk=ask("runs", {"ask": bought()}, budget="0")["id"])
    assert lab.finish(poor)["money"]["waiting"]
    answer_and_pay(lab, ask("runs", {"ask": bought()}, budget="2")["id"])
    report = lab.finish(poor)
    assert (report["state"], report["money"]["waiting"]) == ("finished", [])


def test_a_sub_workflow_is_quoted_and_draws_on_its_topmost_run(lab, ask, client):
    lab.save({"ask": bought()}, name="Inner")
    blocks = {"inner": {"type": "workflow", "params": {"workflow": "Inner"}}}
    assert "“inner.ask” can spend money. It costs £1.60" in ask("runs", blocks)["detail"]
    root = ask("runs", blocks, budget="1")["id"]
    lab.work()
    child = Run.objects.get(parent=root)
    assert client.get(f"/api/runs/{root}/money/").json()["waiting"][0]["run"] == child.pk
    assert put_budget(client, f"runs/{child.pk}", "2").json()["run"] == root
    assert answer_and_pay(lab, root)["blocks"]["inner"]["spent"] == {"GBP": 160}


def test_a_rerun_that_buys_needs_a_budget_of_its_own(lab, ask, client):
    blocks = {"ask": bought(cache=False), "count": code('return len(input["ask"])', "ask")}
    rerun = f"/api/runs/{answer_and_pay(lab, ask('runs', blocks, budget='9')['id'])['run']}/rerun/"
    assert client.post(rerun, {"label": "count"}).status_code == 201
    assert "It costs £1.60" in client.post(rerun, {"label": "ask"}).json()["detail"]
    started = client.post(rerun, {"label": "ask", "budget": "3"}).json()
    assert client.get(f"/api/runs/{started['id']}/money/").json()["budget"] == "3.00 GBP"


def test_a_schedules_runs_share_its_budget_in_money(lab, client, sign_in):
    add_items(project=lab.project, rows=texts(4))
    user, workflow = sign_in(), lab.save({"ask": bought(cache=False)})
    fields = {"cron": "0 * * * *", "source": "live", "budget": 1000, "allow_overlap": True}
    with pytest.raises(Refusal, match="budget in money"):
        save_schedule(Schedule(workflow=workflow), by=user, **fields)
    schedule = save_schedule(Schedule(workflow=workflow), by=user, money_budget="2", **fields)

    def fire():
        schedule.refresh_from_db()
        firing.work(schedule.next_at + dt.timedelta(seconds=1))
        lab.work()
        return schedule.firings.first()

    fire()
    second = fire().run
    assert (
        f"Schedule {schedule.pk} has a budget of £2.00, and needs £3.20"
        in lab.finish(second)["blocks"]["ask"]["reason"]
    )
    raised = client.patch(f"/api/schedules/{schedule.pk}/", {"money_budget": "3.20"}, "application/json").json()
    assert raised["money_budget"] == "3.20 GBP"
    assert lab.finish(second)["money"]["accounts"][0]["reserved"] == 160
    assert "The budget of £3.20 is used up" in fire().reason
