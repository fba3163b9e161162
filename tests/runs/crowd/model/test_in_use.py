"""The template, the study's pages, and real processes."""

import json
import subprocess
import threading

import pytest
from django.contrib.auth.models import User

from runs.crowd import privacy
from runs.crowd.models import Participant, Study
from runs.crowd.platforms.model.models import Exchange
from tests.installation import wait_until
from tests.lab import crowd_task, texts
from tests.runs.crowd.model.jobs import configure, counts, model_task
from tests.runs.crowd.model.stand_in import completion, connect, item_of, text_of
from tests.runs.crowd.people import Person
from workflows import gallery


@pytest.mark.parametrize("disputed", [{"4", "6"}, set()], ids=["some", "none"])
def test_the_template_sends_people_only_what_the_models_did_not_agree_on(lab, local, server, disputed):
    def answer(request):
        is_odd_one = disputed and request["model"] == "second-model"
        if is_odd_one and "airport" in text_of(request):
            return completion(None, refusal="No.")
        return completion({"label": "no" if is_odd_one and "paid for" in text_of(request) else "yes"})

    server.answer, template = answer, gallery.template("models-then-people")
    run = lab.start(template.spec.document()["blocks"], items=template.items)
    assert lab.finish(run)["blocks"]["people"].get("answers_missing", 0) == 3 * len(disputed)
    for _ in range(3 * bool(disputed)):
        Person(run.orders.get(label="people").job.study.link).work()
    labels = lab.finish(run)["outputs"]["all labels"]
    assert len(labels) == 12
    assert {row["item"] for row in labels if row["answered_by"] == "person"} == disputed


def test_a_studys_page_and_api_show_each_reply_with_its_prompt_and_tokens(lab, local, server, client):
    configure(local, prices="tiny 0.15 0.6")
    server.answer = lambda request: completion("<b>Hi" if item_of(request) == 2 else {"label": "no"})
    lab.run(model_task(tries=1, instructions="Be strict."), items=texts(2), budget="$1")
    client.force_login(User.objects.create_superuser("admin"))
    study = f"/studies/{Study.objects.get().pk}"

    [missing] = client.get(f"/api{study}/replies/?outcome=missing").json()["results"]
    assert missing["request"] in server.requests
    assert (missing["content"], missing["served_by"], missing["prompt_tokens"]) == ("<b>Hi", "tiny-2027-01", 100)
    usage = client.get(f"/api{study}/usage/").json()
    assert usage["costs"] == [{"currency": "USD", "amount": "0.000042", "assumed": "0"}]
    assert [(each["outcome"], each["count"]) for each in usage["missing"]] == [("invalid", 1)]
    assert len(json.loads(client.get(f"/api{study}/replies/download/?format=json").getvalue())) == 2

    assert "Not a valid answer: 1" in client.get(f"{study}/replies/").text
    page = client.get(f"{study}/replies/{missing['id']}/").text
    assert ("Be strict." in page, "&lt;b&gt;Hi" in page, "<b>Hi" in page) == (True, True, False)
    assert "Models answer this study" in client.get(f"{study}/").text


def test_erasing_a_participant_takes_their_words_out_of_stored_prompts(lab, local):
    review = [{"show": "text", "column": "label"}, {"ask": "choice", "name": "fair", "options": ["a", "b"]}]
    blocks = {"people": crowd_task(votes=1), "ask": model_task(task=review)["ask"] | {"after": ["people"]}}
    run = lab.start(blocks, items=texts(1))
    lab.work()
    Person().work()
    [row] = lab.finish(run)["outputs"]["ask"]
    assert (row["source_answered_by"], row["answered_by"]) == ("person", "model")
    assert "yes" in str(Exchange.objects.get().sent)
    privacy.erase_participant(Participant.objects.get(name=row["source_worker"]))
    assert "yes" not in str(Exchange.objects.values_list("sent", "content").get())


def test_a_run_needs_no_server_and_a_cancel_or_crash_loses_only_what_was_in_flight(installation, server):
    stuck_from, free = [21], threading.Event()

    def answer(request):
        if item_of(request) >= stuck_from[0]:
            free.wait(100)
        return completion({"label": "yes"})

    def stored():
        return installation.sql("SELECT COUNT(*) FROM crowd_answer")[0][0]

    server.answer = answer
    connect(installation, server.url)
    file = installation.write("study.json", {"name": "Study", "blocks": model_task(concurrency=4)})
    arguments = ("run", file, "--items", installation.write("items.json", texts(60)))
    try:
        first = installation.spawn(*arguments, stdout=subprocess.DEVNULL)
        wait_until(lambda: len(server.requests) == 24 and stored() == 20)
        installation.python("from runs import services, models\nservices.cancel_run(models.Run.objects.get())")
        assert first.wait(30) == 1

        stuck_from[0] = 41
        second = installation.spawn(*arguments, stdout=subprocess.DEVNULL)
        wait_until(lambda: len(server.requests) == 24 + 24 and stored() == 40)
        installation.kill(second)
    finally:
        free.set()
    assert counts(installation.report("status", 2, "--wait")) == (40, 20, 0)
    assert len(server.requests) == 60 + 4 + 4


def test_two_runs_at_once_buy_each_answer_once_and_a_cancel_hangs_up(installation, server):
    both_wait = threading.Event()
    server.answer = lambda request: (both_wait.wait(100), completion({"label": "yes"}))[1]
    connect(installation, server.url)
    installation.serve("--workers", 2)
    items = installation.write("items.json", texts(20))
    try:
        runs = [installation.detach(model_task(), "--items", items) for _ in range(2)]
        wait_until(lambda: "Another run is asking" in str(installation.sql("SELECT * FROM runs_step")))
    finally:
        both_wait.set()
    assert sorted(counts(installation.report("status", run, "--wait")) for run in runs) == [(0, 20, 0), (20, 0, 0)]
    assert len(server.requests) == 20

    both_wait.clear()
    try:
        run = installation.detach(model_task(model="large"), "--items", items)
        wait_until(lambda: server.in_flight == 8)
        installation.python(f"from runs import services, models\nservices.cancel_run(models.Run.objects.get(pk={run}))")
        wait_until(lambda: not installation.sql("SELECT 1 FROM model_tally WHERE turn <> ''"), timeout=20)
        assert (server.in_flight, len(server.requests)) == (8, 28)
    finally:
        both_wait.set()
