from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from runs import services
from runs.crowd.models import Answer, Page
from runs.models import Step
from tests.lab import crowd_task, states, texts
from tests.runs.crowd.people import Person, let_time_pass, publish


def test_the_block_waits_in_no_process_until_people_have_answered(lab):
    run = publish(lab, items=3, votes=2)
    assert (states(lab.finish(run)), run.state) == ({"ask": "waiting"}, "waiting")

    assert "Items saved: 3" in Person().work().html
    assert states(lab.finish(run)) == {"ask": "waiting"}
    Person().work()
    report = lab.finish(run)

    assert Counter((row["item"], row["label"]) for row in report["outputs"]["ask"]) == {(n, "yes"): 2 for n in "123"}
    assert report["blocks"]["ask"]["attempts"] == 1
    assert "closed" in Person().html


def test_people_working_at_once_never_pass_the_votes(lab):
    run = publish(lab, items=20, votes=3)

    def take_part(_):
        Person().work()
        connection.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(take_part, range(8)))

    assert Answer.objects.count() == 60
    assert len({(row["item"], row["worker"]) for row in lab.finish(run)["outputs"]["ask"]}) == 60


def test_looking_reserves_nothing_and_reloading_or_resending_counts_nothing_twice(lab):
    publish(lab, items=4)
    person = Person().look()
    assert not Page.objects.exists()

    form = person.start().form()
    assert person.look().form() == form
    person.send(form).send(form | {name: "1" for name in form if name.startswith("u")})

    assert [answer.responses for answer in Answer.objects.all()] == [{"label": "yes"}] * 2


def test_an_incomplete_or_foreign_page_stores_nothing(lab):
    publish(lab)
    person, other = Person().start(), Person().start()
    form = person.form()

    assert other.send(form | {"proof": other.form()["proof"]}).status == 404
    assert other.send(form).status == 403
    assert person.send(person.form(option="7")).status == 400
    form.popitem()
    assert "needs an answer" in person.send(form).html
    assert person.html.count(" checked") == 1
    assert not Answer.objects.exists()


def test_participants_see_only_the_shown_columns_and_those_as_text(lab):
    lab.start({"ask": crowd_task()}, items=[{"text": "<script>x</script>", "truth": "secret"}])
    lab.work()

    html = Person().start().html

    assert "&lt;script&gt;x" in html
    assert "secret" not in html


def test_an_abandoned_page_goes_to_another_and_its_late_answers_are_kept_for_later(lab):
    run = publish(lab, votes=1)
    slow = Person().start()
    quick = Person().start()
    assert "Every place is taken" in quick.html

    let_time_pass()
    quick.look().start().work()
    slow.send(slow.form(option="1"))

    assert [row["label"] for row in lab.finish(run)["outputs"]["ask"]] == ["yes", "yes"]
    more = lab.finish(publish(lab, votes=2))
    assert [row["label"] for row in more["outputs"]["ask"]] == ["yes", "no", "yes", "no"]
    assert more["blocks"]["ask"]["answers_collected"] == 0


def test_a_late_page_counts_where_its_places_are_still_free(lab):
    run = publish(lab, votes=1)
    person = Person().start()
    first_tab = person.form()
    let_time_pass()
    second_tab = person.look().form()

    person.send(first_tab).send(second_tab)

    assert (lab.finish(run)["state"], Answer.objects.count()) == ("finished", 2)


def test_runs_at_the_same_time_share_one_job_and_buy_each_answer_once(lab):
    small, large = publish(lab, items=2, votes=1), publish(lab, items=3, votes=2)

    Person().work()
    assert (lab.finish(small)["state"], lab.finish(large)["state"]) == ("finished", "waiting")
    Person().work()

    blocks = [lab.finish(run)["blocks"]["ask"] for run in (small, large)]
    assert [(block["answers_collected"], block["answers_reused"]) for block in blocks] == [(2, 0), (4, 2)]


def test_a_cancel_closes_the_job_but_keeps_the_page_that_somebody_is_on(lab):
    run = publish(lab, items=4, votes=1)
    person = Person().start()

    services.cancel_run(run)

    assert "closed" in Person().html
    assert "Thank you" in person.send().html
    assert lab.finish(publish(lab, items=4, votes=1))["blocks"]["ask"]["answers_reused"] == 2


def test_a_timeout_fails_the_wait_and_closes_the_job(lab):
    run = lab.start({"ask": crowd_task() | {"timeout": 1000}}, items=texts(1))
    lab.work()
    Step.objects.filter(state="waiting").update(started_at=1, due_at=1001)

    assert "timed out after 1000 s" in lab.finish(run)["blocks"]["ask"]["error"]
    assert "closed" in Person().html


def test_a_rehearsals_job_has_no_pages(lab):
    lab.run({"ask": crowd_task()}, items=texts(1), simulate=True)

    assert Person().status == 404
