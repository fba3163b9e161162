import socket
import threading
from collections import Counter
from email.utils import formatdate
from random import Random

import pytest

from runs import services
from runs.connections.services import change_connection, try_connection
from runs.crowd import control
from runs.crowd.models import Answer, Enrolment, Study
from runs.crowd.platforms.model import retries, turns
from runs.crowd.platforms.model.models import Exchange, Tally
from runs.crowd.platforms.model.replies import retry_after
from runs.models import Attempt
from tests.lab import crowd_task, texts
from tests.runs.crowd.model.jobs import configure, counts, model_task, to_the_end
from tests.runs.crowd.model.stand_in import KEY, Reply, completion, error, item_of, text_of
from workflows.errors import Refusal

pytestmark = pytest.mark.usefixtures("local")
YES = {"label": "yes"}


def by_parity(request):
    return completion({"label": "yes" if item_of(request) % 2 else "no"})


def test_a_server_that_is_often_busy_answers_every_item_once_and_a_rerun_asks_nothing(lab, server):
    draws = Random(1)
    busy = [error(429, retry_after_ms=5), error(429, retry_after=0), error(503), Reply(b"<h1>Loading</h1>", 503)]
    server.answer = lambda request: draws.choice(busy) if draws.random() < 0.6 else by_parity(request)
    report = lab.run(model_task(), items=texts(60))

    assert counts(report) == (60, 0, 0)
    assert [(row["item"], row["label"], row["worker"], row["answered_by"]) for row in report["outputs"]["ask"]] == [
        (str(n), "yes" if n % 2 else "no", "tiny", "model") for n in range(1, 61)
    ]
    statuses = Counter(reply.status for reply in server.replies)
    assert statuses[200] == 60
    assert Tally.objects.get().busy_replies == statuses[429] + statuses[503] > 30
    server.requests.clear()

    again = lab.run(model_task(concurrency=2, max_tokens=50), items=texts(60))
    assert (counts(again), again["outputs"], server.requests) == ((0, 60, 0), report["outputs"], [])


def test_requests_in_flight_reach_the_limit_and_do_not_pass_it(lab, server):
    five = threading.Barrier(5, timeout=30)
    server.answer = lambda request: (five.wait(), completion(YES))[1]
    assert counts(lab.run(model_task(concurrency=5), items=texts(20))) == (20, 0, 0)
    assert server.most_in_flight == 5


@pytest.mark.parametrize("change", [{"model": "large"}, {"temperature": 0.5}, {"instructions": "Be kind."}], ids=str)
def test_another_model_temperature_or_prompt_asks_afresh(lab, change):
    lab.run(model_task(votes=1), items=texts(2))
    assert counts(lab.run(model_task(votes=1, **change), items=texts(2))) == (2, 0, 0)


def test_people_never_reuse_a_models_answers_and_a_rehearsal_asks_no_model(lab, server):
    lab.run(model_task(), items=texts(2))
    assert counts(lab.run({"ask": crowd_task(votes=1)}, items=texts(2))) == (0, 0, 2)
    assert counts(lab.run(model_task(), items=texts(2), simulate=True)) == (2, 0, 0)
    assert len(server.requests) == 2


def test_at_temperature_0_each_model_votes_once_and_the_log_says_so(lab, server, client):
    run = lab.start(model_task(votes=5, model=["tiny", "large"]), items=texts(3))
    report = lab.finish(run)
    assert counts(report) == (6, 0, 0)
    assert Counter(row["worker"] for row in report["outputs"]["ask"]) == {"tiny": 3, "large": 3}
    assert Attempt.objects.filter(log__contains="not be an independent vote").exists()


def test_above_temperature_0_each_sample_is_a_worker_and_more_votes_add_to_them(lab, server):
    lab.run(model_task(votes=2, temperature=0.7, seed=10), items=texts(2))
    report = lab.run(model_task(votes=3, temperature=0.7, seed=10), items=texts(2))
    assert counts(report) == (2, 4, 0)
    assert {row["worker"] for row in report["outputs"]["ask"]} == {"tiny seed 10", "tiny seed 11", "tiny seed 12"}
    assert sorted((item_of(r), r["seed"]) for r in server.requests) == [(n, s) for n in (1, 2) for s in (10, 11, 12)]


def test_with_a_range_of_votes_further_models_are_asked_only_where_the_first_disagree(lab, server):
    def answer(request):
        return completion({"label": "no"}) if (request["model"], item_of(request)) == ("b", 1) else by_parity(request)

    server.answer = answer
    run = lab.start(model_task(votes={"min": 2, "max": 10, "confidence": 0.8}, model=["a", "b", "c"]), items=texts(30))
    assert counts(to_the_end(lab, run)) == (len(server.requests), 0, 0)
    assert [item_of(request) for request in server.requests if request["model"] == "c"] == [1]


def test_gold_measures_the_model_without_reaching_it_or_excluding_it(lab, server):
    items = [row | {"truth": "no", "truth_reason": "It barks"} if row["id"] > 2 else row for row in texts(9)]
    items[2]["truth"] = "yes"
    report = lab.run(model_task(quality={"gold_column": "truth", "training": 1}), items=items)
    assert [row["item"] for row in report["outputs"]["ask"]] == ["1", "2"]
    assert Enrolment.objects.values_list("gold_seen", "gold_right", "excluded_for").get() == (7, 1, "")
    assert len({str(request).replace(f"Animal {item_of(request)}", "") for request in server.requests}) == 1


UNUSABLE = {
    1: (completion(YES, refusal="I will not."), "refused", 3),
    2: (completion(YES, finish="content_filter"), "refused", 3),
    3: (completion(YES, finish="length"), "cut_off", 3),
    4: (completion(None), "invalid", 3),
    5: (completion({"label": "perhaps"}), "invalid", 3),
    6: (error(400, "The prompt is too long.", 400), "rejected", 1),
    7: (error(500), "failed", 6),
    8: (None, "lost", 3),
    9: (Reply(b"<html>\0"), "lost", 3),
}


def test_an_unusable_reply_never_becomes_a_label_and_is_missing_with_its_reason(lab, server):
    server.answer = lambda request: UNUSABLE.get(item_of(request), [completion(YES)])[0]
    report = lab.run(model_task(), items=texts(10))
    assert (report["state"], counts(report)) == ("finished", (1, 0, 9))
    assert [row["item"] for row in report["outputs"]["ask"]] == ["10"]
    assert Counter(map(item_of, server.requests)) == {10: 1} | {n: tries for n, (*_, tries) in UNUSABLE.items()}
    given_up = {e.unit.shown["text"]: e.outcome for e in Exchange.objects.filter(was_given_up=True)}
    assert given_up == {f"Animal {n}": outcome for n, (_, outcome, _) in UNUSABLE.items()}
    assert Attempt.objects.filter(log__contains="Raise `max_tokens`").exists()

    server.answer = by_parity
    assert counts(lab.run(model_task(), items=texts(10))) == (9, 1, 0)


def test_a_model_is_told_what_was_wrong_with_its_reply(lab, server):
    server.answer = lambda request: completion({"label": "no" if "“dog” is not one" in text_of(request) else "dog"})
    assert [row["label"] for row in lab.run(model_task(), items=texts(1))["outputs"]["ask"]] == ["no"]


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (error(401, f"Incorrect API key: {KEY}"), "right key"),
        (error(404, "No such model.", "model_not_found"), "model's name"),
        (error(429, "You exceeded your quota.", "insufficient_quota"), "no credit"),
    ],
)
def test_a_fault_that_waiting_cannot_cure_stops_at_once_and_a_retry_goes_on(lab, server, reply, remedy):
    server.answer = lambda request: reply if item_of(request) > 3 else completion(YES)
    run = lab.start(model_task(concurrency=1), items=texts(30))
    message = str(lab.finish(run)["blocks"]["ask"]["error"])
    assert (remedy in message, KEY in message, len(server.requests)) == (True, False, 4)
    server.answer = by_parity
    services.retry_run(run)
    assert (counts(lab.finish(run)), len(server.requests)) == ((30, 0, 0), 31)


def test_a_server_that_takes_no_request_fails_the_block_until_its_setting_is_right(lab, server, local):
    server.answer = lambda r: error(400, "Use max_completion_tokens.") if "max_tokens" in r else completion(YES)
    run = lab.start(model_task(concurrency=1), items=texts(40))
    assert "Use max_completion_tokens" in str(lab.finish(run)["blocks"]["ask"]["error"])
    assert len(server.requests) == turns.HOPELESS
    configure(local, token_limit_name="max_completion_tokens", response_format="json_object")
    services.retry_run(run)
    assert counts(lab.finish(run)) == (40, 0, 0)
    assert server.requests[-1]["response_format"] == {"type": "json_object"}


def test_a_server_that_stays_busy_or_cannot_be_reached_fails_the_block(lab, server, local, monkeypatch):
    server.answer = lambda request: error(503, "Loading model")
    assert "Loading model" in str(lab.run(model_task(busy_minutes=0.001), items=texts(2))["blocks"]["ask"]["error"])
    monkeypatch.setattr(retries, "FIRST_CONTACT_SECONDS", 0.01)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        change_connection(local, by=None, url=url, secret=KEY, allow_private=True)
        assert "could not be reached" in str(lab.run(model_task(), items=texts(2))["blocks"]["ask"]["error"])


def test_retry_after_is_read_in_every_form():
    assert retry_after({"retry-after-ms": "1500", "retry-after": "9"}) == 1.5
    assert retry_after({"retry-after-ms": "soon", "retry-after": "9"}) == 9
    assert retry_after({"retry-after": formatdate(1030, usegmt=True), "date": formatdate(1000, usegmt=True)}) == 30
    assert [retry_after({"retry-after": text}) for text in ("", "-1", "nan", "inf", "later")] == [None] * 5


def test_a_short_pause_is_kept_and_a_long_one_holds_no_worker(lab, server):
    replies = iter([error(429, retry_after_ms=300), error(429, retry_after=3600)])
    server.answer = lambda request: next(replies)
    run = lab.start(model_task(), items=texts(1))
    assert "asked for a pause" in lab.finish(run)["blocks"]["ask"]["reason"]
    assert server.times[1] - server.times[0] >= 0.3
    services.wake_block(run_id=run.pk, label="ask")
    assert (lab.finish(run)["state"], len(server.requests)) == ("waiting", 2)


def test_a_long_job_gives_its_worker_back_and_loses_nothing_by_it(lab, server, monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    server.answer = lambda request: completion("?" if item_of(request) == 1 else YES)
    run = lab.start(model_task(concurrency=2), items=texts(6))
    assert lab.finish(run)["state"] == "waiting"
    assert counts(to_the_end(lab, run)) == (5, 0, 1)
    assert len(server.requests) == 5 + 3


def test_a_paused_study_asks_nothing_and_temperature_0_cannot_be_extended(lab, server, monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    run = lab.start(model_task(concurrency=1), items=texts(3))
    lab.finish(run)
    control.pause(Study.objects.get(), paused=True)
    services.wake_block(run_id=run.pk, label="ask")
    assert "paused" in lab.finish(run)["blocks"]["ask"]["reason"]
    assert Answer.objects.count() == len(server.requests) == 1
    with pytest.raises(Refusal, match="independent votes"):
        control.extend(run.orders.get(), votes=2)


def test_a_connections_test_lists_its_models_or_names_the_fault(server, local):
    assert try_connection(local, by=None) == (True, "Its models: large, tiny.")
    server.key = "another"
    works, found = try_connection(local, by=None)
    assert (works, "right key" in found, KEY in found) == (False, True, False)
