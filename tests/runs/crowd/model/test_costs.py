from decimal import Decimal

import pytest
from django.db.models import Sum

from runs import reports
from runs.connections.models import Connection
from runs.crowd.block import Do
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.platforms.model import turns
from runs.crowd.platforms.model.models import Tally
from runs.crowd.platforms.registry import platform_of
from runs.crowd.recruiting import tending
from runs.money import budgets
from runs.money.models import Entry, Reservation
from runs.quoting import quote_run
from runs.services import RunOptions
from tests.lab import texts
from tests.runs.crowd.model.jobs import configure, counts, model_task, to_the_end
from tests.runs.crowd.model.stand_in import completion, item_of
from workflows.errors import Refusal
from workflows.values import Value
from workflows.versions import spec_of


def cents():
    return Entry.objects.aggregate(sum=Sum("amount", default=0))["sum"]


def held():
    return sum(reservation.held for reservation in Reservation.objects.all())


def test_a_private_server_without_prices_is_free(lab, local):
    assert counts(lab.run(model_task(), items=texts(3))) == (3, 0, 0)
    assert not Reservation.objects.exists()


def test_a_server_that_may_charge_is_refused_without_a_price(lab, local, server):
    """The stand-in counts as public once it lacks the leave to be private."""
    for prices, private in ("large 1 2", True), ("", False):
        configure(local, prices=prices)
        Connection.objects.update(private_by_command=private)
        assert "no price for “tiny”" in str(lab.run(model_task(), items=texts(1))["blocks"]["ask"]["error"])
    with pytest.raises(Refusal, match="is not a price"):
        configure(local, prices="tiny 0,15 0,60")
    assert not server.requests


def test_the_quote_counts_gold_and_is_an_estimate(lab, local):
    configure(local, prices="* 1000 1000")
    params = Do.build(model_task(model=["a", "b"], quality={"gold_column": "truth"})["ask"]["params"]).params
    rows = [row | {"truth": "yes" if row["id"] == 1 else ""} for row in texts(4)]
    subjects = Subjects(lambda: iter(rows), list(rows[0]), params)
    price = platform_of(params).price(lab.project.pk, answers=6, subjects=subjects)
    assert (price.is_estimate, price.note[:10]) == (True, "8 requests")
    assert 8 * 5 < price.cost.minor < 8 * 30  # a token costs a tenth of a cent


def test_fractions_of_a_cent_add_up_exactly_over_turns_models_and_failed_replies(lab, local, server, monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    configure(local, prices="tiny 1.5 6.000001; * 3 12")
    server.answer = lambda request: completion({"label": "yes"}, finish="length" if item_of(request) == 1 else "stop")
    run = lab.start(model_task(model=["tiny", "large"], concurrency=20), items=texts(48), budget="$5")
    assert counts(to_the_end(lab, run)) == (94, 0, 2)
    assert server.tokens() == (100 * 100, 100 * 10)
    exact = 50 * (100 * Decimal("1.5") + 10 * Decimal("6.000001") + 100 * 3 + 10 * 12) / 10**6
    assert Decimal(Tally.objects.get().cost) == exact == Decimal("0.0315000005")
    assert (cents(), held()) == (4, 0)


def test_the_budget_holds_though_every_reply_is_as_long_as_it_may_be(lab, local, server):
    configure(local, prices="tiny 10 1000")
    server.answer = lambda request: completion({"label": "yes"}, usage=(300, request["max_tokens"]))
    run = lab.start(model_task(max_tokens=100, concurrency=16), items=texts(30), budget="$1")
    report = lab.finish(run)
    assert (report["state"], len(server.requests), cents(), held()) == ("waiting", 9, 93, 0)
    assert "Out of budget" in report["blocks"]["ask"]["reason"]

    budgets.set_budget(project_id=lab.project.pk, scope="run", owner_id=run.pk, text="$4")
    assert (counts(lab.finish(run)), len(server.requests), cents()) == ((30, 0, 0), 30, 309)


def test_a_server_that_ignores_the_token_limit_is_paid_and_asked_no_more(lab, local, server):
    configure(local, prices="tiny 0 1000")
    server.answer = lambda request: completion({"label": "yes"}, usage=(10, 500))
    report = lab.run(model_task(max_tokens=100, concurrency=1), items=texts(9), budget="$1")
    assert ("token_limit_name" in str(report["blocks"]["ask"]["error"]), cents()) == (True, 50)


def test_a_reply_without_a_count_of_tokens_is_booked_at_its_worst_case(lab, local, server):
    configure(local, prices="tiny 0 1000")
    server.answer = lambda request: completion({"label": "yes"}, usage=None)
    lab.run(model_task(max_tokens=100), items=texts(2), budget="$1")
    assert (cents(), Decimal(Tally.objects.get().assumed)) == (20, Decimal("0.2"))


def test_what_a_lost_process_had_in_flight_is_booked_and_the_rest_released(lab, local, monkeypatch):
    configure(local, prices="tiny 0 1000")

    def die(*_):
        raise RuntimeError

    monkeypatch.setattr(turns.Flight, "send", die)
    lab.run(model_task(max_tokens=100, concurrency=3), items=texts(5), budget="$1")
    assert (cents(), held() >= 30) == (0, True)
    Tally.objects.update(alive_until=1)
    tending.work()
    assert (cents(), held()) == (30, 0)


def test_the_suggested_budget_has_room_for_a_request_s_worst_case(lab, local, server):
    configure(local, prices="tiny 10 100")
    server.answer = lambda request: completion({"label": "yes"}, usage=(120, 10))
    workflow, items = lab.save(model_task()), Value.of(texts(5))
    quote = quote_run(workflow, spec_of(workflow.versions.get()), RunOptions(items=items))
    run = lab.start(model_task(), items=texts(5), budget=quote.suggested_budget)
    lab.work()
    assert reports.report(run.pk)["state"] == "finished"
