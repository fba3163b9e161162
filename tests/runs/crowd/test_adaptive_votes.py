from collections import Counter
from random import Random

import pytest
from django.contrib.auth.models import User

from runs import reports, services
from runs.crowd import control
from runs.crowd.models import Order, Study
from tests.lab import crowd_task, texts
from tests.runs.crowd.people import Person, publish
from workflows.errors import Refusal

RANGE = {"min": 2, "max": 7}


def counts(report):
    block = report["blocks"]["ask"]
    return block["answers_collected"], block["answers_reused"], block["answers_missing"]


def votes_by_item(report):
    return Counter(row["item"] for row in report["outputs"]["ask"])


def recording(items=60, workers=8, disputed=(1, 2, 3)):
    """Everybody knows that even items are cats, but they are evenly split on the disputed ones."""
    draws = Random(1)
    return [
        {"item": str(item), "worker": f"w{worker}", "label": ["yes", "no"][(item + (item in disputed) * side) % 2]}
        for item in range(1, items + 1)
        for side, worker in enumerate(draws.sample(range(workers), workers))
    ]


def replay(lab, votes=RANGE, answers=None, **options):
    items = [row | {"truth": ["yes", "no"][row["id"] % 2]} for row in texts(60)]
    return lab.run({"ask": crowd_task(votes=votes)}, items=items, recording=answers or recording(), **options)


def test_votes_go_to_the_disputed_items(lab):
    report = replay(lab, answers=recording(disputed=range(1, 21)))

    votes = votes_by_item(report)
    disputed, clear = ([votes[str(item)] for item in items] for items in (range(1, 21), range(21, 61)))
    assert min(clear) >= 2
    assert max(disputed) == 7
    assert sum(disputed) / 20 > sum(clear) / 40 + 1
    assert counts(report) == (votes.total(), 0, 0)


@pytest.mark.parametrize("source", [{"simulate": True}, {"recording": recording(disputed=range(20))}])
def test_a_second_run_buys_nothing_and_a_fixed_one_only_the_shortfall(lab, source):
    first, second, fixed = (
        lab.run({"ask": crowd_task(votes=votes)}, items=texts(60), **source) for votes in (RANGE, RANGE, 7)
    )

    bought = counts(first)[0]
    assert 120 < bought < 420
    assert (counts(second), second["outputs"]) == ((0, bought, 0), first["outputs"])
    assert counts(fixed) == (420 - bought, bought, 0)


@pytest.mark.parametrize("source", [{"simulate": True}, {"recording": recording(20, disputed=range(8))}])
def test_a_rehearsal_that_stops_after_every_few_pages_gives_the_same_rows(lab, source):
    blocks = {"ask": crowd_task(votes=RANGE)}
    whole = lab.run(blocks, items=texts(20), **source)
    paced = lab.start(blocks, items=texts(20), name="Paced", pace=7, **source)

    while lab.finish(paced)["state"] != "finished":
        services.wake_block(run_id=paced.pk, label="ask")

    assert reports.report(paced.pk)["outputs"] == whole["outputs"]


def test_only_votes_that_were_wanted_count_as_missing(lab):
    answers = [row for row in recording(disputed=()) if row["worker"] in ("w0", "w1")]
    answers[0]["label"] = "yes" if answers[0]["label"] == "no" else "no"

    assert counts(replay(lab, answers=answers)) == (120, 0, 1)


def test_people_are_asked_again_only_where_they_disagreed(lab):
    run = publish(lab, items=30, votes=RANGE, per_page=1)
    Person().start().work("0")
    lab.work()
    second = Person().start()
    [disputed] = second.items
    second.send(second.form("1")).work("0")

    assert lab.finish(run)["state"] != "finished"
    asked_again = []
    while lab.finish(run)["state"] != "finished":
        person = Person().start()
        asked_again += person.items
        person.work("0")

    votes = Counter(row["text"] for row in reports.report(run.pk)["outputs"]["ask"])
    assert set(asked_again) == {disputed}
    assert votes.pop(disputed) == 2 + len(asked_again)
    assert set(votes.values()) == {2}


def test_an_excluded_persons_votes_are_bought_again(lab):
    run = publish(lab, items=30, votes=RANGE, per_page=30)
    first = Person().start().work("0")
    Person().start().work("0")
    control.exclude(Study.objects.get(), first.record, reason="")

    assert lab.finish(run)["state"] != "finished"
    Person().start().work("0")
    assert set(votes_by_item(lab.finish(run)).values()) == {2}


@pytest.mark.parametrize(
    "question",
    [{"ask": "likert"}, {"ask": "choice", "options": ["a", "b", "c"], "multiple": True}],
    ids=["rating", "ticks"],
)
def test_a_worse_crowd_needs_more_votes(lab, question):
    task = [{"show": "text", "column": "text"}, {"name": "label", **question}]
    params = {"task": task, "votes_per_item": RANGE, "max_per_participant": 20}

    good, poor = (
        lab.run(
            {"ask": {"type": "do", "params": params | {"simulation": {"skill": skill, "spammers": 0}}}},
            items=texts(20),
            simulate=True,
            name=str(skill),
        )
        for skill in (1, 0.5)
    )

    assert 40 <= counts(good)[0] < 0.7 * counts(poor)[0]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"votes": {"min": 5, "max": 3}}, "`min` is 5, which is more than `max`"),
        ({"votes": {"min": 2}}, "max"),
        ({"votes": RANGE, "task": [{"ask": "text", "name": "why"}]}, "needs a question that can settle"),
    ],
)
def test_a_range_that_cannot_work_is_refused(lab, params, message):
    block = crowd_task(votes=params["votes"])
    block["params"]["task"] = params.get("task", block["params"]["task"])

    with pytest.raises(Refusal, match=message):
        lab.start({"ask": block}, items=texts(2), simulate=True)


def test_the_study_shows_the_saving_and_a_replay_its_tradeoff(lab, client):
    bought = counts(replay(lab, answers=recording(disputed=range(1, 21))))[0]
    client.force_login(User.objects.create_superuser("ada"))
    order = Order.objects.get()
    api = f"/api/studies/{order.job.study_id}"

    [figures] = client.get(f"{api}/figures/").json()["orders"]
    tradeoff = client.get(f"{api}/orders/{order.pk}/tradeoff/").json()

    assert figures["votes_saved"] == 420 - bought
    assert f"{420 - bought} votes saved" in client.get(f"/studies/{order.job.study_id}/").text
    assert (tradeoff["truth_column"], tradeoff["scored"]) == ("truth", 60)
    [own] = [point for point in tradeoff["points"] if point["confidence"] == 0.92]
    assert own["votes_per_item"] == pytest.approx(bought / 60)
    assert [point["votes_per_item"] for point in tradeoff["points"] if not point["confidence"]] == [1, 2, 3, 4, 5, 7]
    assert all(40 / 60 <= point["score"] <= 1 for point in tradeoff["points"])
    assert b"Adaptive, 2 to 7" in client.get(f"/studies/{order.job.study_id}/orders/{order.pk}/?chart=svg").content
