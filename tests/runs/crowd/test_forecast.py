import pytest

from runs.crowd import control
from runs.crowd.models import Study
from runs.models import Run
from tests.lab import code, crowd_task, texts
from tests.runs.crowd.people import Person, with_gold
from workflows.items import add_items
from workflows.models import Role


@pytest.fixture
def foresee(lab, client, django_user_model):
    user = django_user_model.objects.create(username="edith")
    lab.project.memberships.create(user=user, role=Role.EDITOR)
    client.force_login(user)

    def then_run(blocks, source="simulated", people=0):
        """The last block's forecast, checked against the run that follows."""
        asked = {"workflow": lab.save(blocks).pk, "source": source}
        forecast = client.post("/api/quotes/", asked).json()["blocks"][-1]
        run = Run.objects.get(pk=client.post("/api/runs/", asked).json()["id"])
        lab.work()
        for _ in range(people):
            Person().work()
        block = lab.finish(run)["blocks"][forecast["label"]]
        if forecast["is_exact"]:
            bought = block["answers_collected"] + block["answers_missing"]
            assert (forecast["reuses"], forecast["buys"]) == (block["answers_reused"], bought)
        return forecast

    return then_run


def said(forecast):
    return f"{forecast['summary']} {forecast['note']}".strip()


def test_the_forecast_is_what_a_growing_study_then_buys(lab, foresee):
    add_items(project=lab.project, rows=texts(40))
    assert said(foresee({"ask": crowd_task(per_page=25)})) == "Reuses 0 answers, buys 120."
    add_items(project=lab.project, rows=texts(50)[40:])
    assert said(foresee({"ask": crowd_task(per_page=25)})) == "Reuses 120 answers, buys 30."
    assert said(foresee({"ask": crowd_task(per_page=25, votes=5)})) == "Reuses 150 answers, buys 100."
    assert said(foresee({"ask": crowd_task(per_page=25, votes=2)})) == "Reuses 100 answers, buys 0."
    changed = foresee({"ask": crowd_task(per_page=25, votes=5, question="A dog?")})
    assert said(changed) == "Reuses 0 answers, buys 250. The question changed, so this buys afresh."
    uncached = foresee({"ask": crowd_task(per_page=25, cache=False)})
    assert said(uncached) == "Reuses 0 answers, buys 150. Cache is off, so this buys afresh."


def test_rehearsed_excluded_and_gold_answers_are_not_counted_on(lab, foresee):
    add_items(project=lab.project, rows=with_gold(4, 2))
    blocks = {"ask": crowd_task(votes=2)}
    foresee(blocks)
    assert said(foresee(blocks, "live", people=2)) == "Reuses 0 answers, buys 8."
    study = Study.objects.get(source="live")
    control.exclude(study, study.participations.first().participant, reason="")
    assert said(foresee(blocks, "live")) == "Reuses 4 answers, buys 4."
    assert "is still collecting" in foresee(blocks, "live")["note"]


def test_a_later_block_is_exact_only_while_what_comes_before_it_is_unchanged(lab, foresee):
    add_items(project=lab.project, rows=texts(6))

    def study(kept, votes):
        return {"some": code(f'return input["default"][:{kept}]'), "ask": crowd_task("some", votes=votes)}

    assert foresee(study(4, 1))["buys"] is None
    again = foresee(study(4, 2))
    assert (again["is_exact"], said(again)) == (True, "Reuses 4 answers, buys 4.")
    assert said(foresee(study(5, 2))).startswith("Reuses up to 8 stored answers. Its items are known only")
    assert "buys 10, if its input is as in run" in said(foresee(study(5, 2), "live"))


def test_a_forecast_takes_an_editor(lab, client, django_user_model):
    asked = {"workflow": lab.save({"ask": crowd_task()}).pk, "source": "live"}
    client.force_login(user := django_user_model.objects.create(username="vera"))
    assert client.post("/api/quotes/", asked).status_code == 404
    lab.project.memberships.create(user=user, role=Role.VIEWER)
    assert client.post("/api/quotes/", asked).status_code == 403
