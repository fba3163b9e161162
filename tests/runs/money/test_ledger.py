import csv
import io
import itertools
from contextlib import suppress

import pytest
from django.db import DatabaseError, connection, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runs import services as run_services
from runs.money import ledger, services, standing
from runs.money.ledger import Money, OverBudget
from runs.money.models import Account, Entry, Reservation
from tests.lab import crowd_task, texts
from workflows.errors import Conflict, Refusal
from workflows.lifecycle import delete_workflow
from workflows.models import Role
from workflows.projects import delete_project


def pounds(pence):
    return Money(pence, "GBP")


def open_run(lab, budget, name="Study"):
    return lab.start({"ask": crowd_task()}, items=texts(1), budget=budget, name=name)


def reserve(run, amount, key=None):
    return ledger.reserve(key=key or f"run {run.pk}", run=run, label="ask", amount=amount)


def spend(run, key, pence, participant="", kind="reward", note=""):
    how = {"kind": kind, "amount": pounds(pence), "participant": participant, "note": note}
    return ledger.spend(key=key, reservation=f"run {run.pk}", **how)


def books(lab):
    accounts = standing.project_standing(lab.project.pk)["accounts"]
    return {each["currency"]: (each["reserved"], each["spent"]) for each in accounts}


def test_repeating_a_reservation_or_an_entry_adds_nothing(lab):
    run = open_run(lab, "10")
    for _ in range(2):
        reserve(run, pounds(1000))
        spend(run, "first", 300)
    assert books(lab) == {"GBP": (700, 300)}
    with pytest.raises(OverBudget, match=r"budget of £10\.00, and needs £10\.01"):
        reserve(run, pounds(1001))
    ledger.release(f"run {run.pk}")
    spend(run, "charged all the same", 800)
    assert books(lab) == {"GBP": (0, 1100)}
    with pytest.raises(OverBudget):
        reserve(run, pounds(1), key="another")


def test_a_budget_in_one_currency_buys_nothing_in_another(lab):
    bare, both = open_run(lab, "10"), open_run(lab, "£10 + $10")
    reserve(bare, pounds(100))
    with pytest.raises(OverBudget, match="no budget in USD"):
        reserve(bare, Money(1, "USD"), key="dollars")
    reserve(both, Money(900, "USD"), key="dollars")
    reserve(both, pounds(900))
    assert books(lab) == {"GBP": (1000, 0), "USD": (900, 0)}
    services.set_project_budget(lab.project, "£20")
    with pytest.raises(OverBudget, match="The project has no budget in USD"):
        reserve(both, Money(901, "USD"), key="dollars")
    with pytest.raises(Refusal, match=r"£10\.00 is spent or reserved already"):
        services.set_project_budget(lab.project, "£9")


actions = st.tuples(
    st.sampled_from(["reserve", "reserve", "most", "spend", "release", "budget"]),
    st.integers(0, 3),
    st.integers(0, 1200),
)


def test_no_history_passes_a_budget_or_lets_the_totals_drift(lab):
    runs, keys = [open_run(lab, "£10"), open_run(lab, "£7")], itertools.count()
    services.set_project_budget(lab.project, "£12")

    @settings(max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(actions, min_size=5, max_size=20))
    @transaction.atomic
    def check(history):
        for action, number, pence in history:
            run, key = runs[number % 2], str(number)
            asked = {"key": key, "run": run, "label": "ask", "amount": pounds(pence)}
            found = Reservation.objects.filter(key=key).first()
            if action == "reserve":
                with suppress(OverBudget):
                    ledger.reserve(**asked)
            elif action == "most":
                ledger.reserve(**asked | {"amount": (most := ledger.room_for(**asked))})
                if most.minor < pence:
                    with pytest.raises(OverBudget):
                        ledger.reserve(**asked | {"amount": most + pounds(1)})
            elif action == "spend" and found:
                ledger.spend(key=str(next(keys)), reservation=key, kind="fee", amount=pounds(min(pence, found.held)))
            elif action == "release":
                ledger.release(key)
            elif action == "budget":
                with suppress(Refusal):
                    services.set_run_budget(run, str(pounds(pence)))
            for account in Account.objects.all():
                own = {"root_id": account.owner_id} if account.scope == "run" else {}
                assert account.spent == sum(entry.amount for entry in Entry.objects.filter(**own))
                assert account.reserved == sum(each.held for each in Reservation.objects.filter(**own))
                assert account.committed <= account.budget
        transaction.set_rollback(True)

    check()


RACE = """
import os
from django.db import connection
from runs.money import ledger, services
from runs.money.models import Account, Entry
from tests.lab import Lab, crowd_task, texts
lab = Lab()
runs = [lab.start({"ask": crowd_task()}, items=texts(1), budget="£2") for _ in range(2)]
services.set_project_budget(lab.project, "£3")
connection.close()
gate, opener = os.pipe()
for number in range(4):
    if not os.fork():
        os.close(opener)
        os.read(gate, 1)
        for turn in range(20):
            key, amount = f"{number} {turn}", ledger.Money(7, "GBP")
            try:
                ledger.reserve(key=key, run=runs[number % 2], label="ask", amount=amount)
            except ledger.OverBudget:
                continue
            ledger.spend(key=key, reservation=key, kind="reward", amount=amount)
        os._exit(0)
os.close(opener)
assert [os.wait()[1] for _ in range(4)] == [0] * 4
"""


def test_processes_that_race_fill_the_budget_and_never_pass_it(installation):
    installation.python(RACE)
    assert installation.sql("SELECT spent, reserved FROM money_account WHERE scope = 'project'") == [(294, 0)]
    by_run = [total for (total,) in installation.sql("SELECT SUM(amount) FROM money_entry GROUP BY run_id")]
    assert sum(by_run) == 294
    assert max(by_run) <= 200
    with pytest.raises(Exception, match="append-only"):  # by the migration's triggers, which no test has put back
        installation.sql("DELETE FROM money_entry")


def test_the_database_refuses_to_change_the_ledger(lab):
    reserve(run := open_run(lab, "5"), pounds(500))
    spend(run, "paid", 300)
    statements = ["UPDATE money_entry SET amount = 0", "DELETE FROM money_entry"]
    if connection.vendor == "sqlite":
        statements.append("INSERT OR REPLACE INTO money_entry SELECT * FROM money_entry")
    else:
        statements.append("TRUNCATE money_entry")
    for statement in statements:
        with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
            connection.cursor().execute(statement)
    assert Entry.objects.get().amount == 300


def test_the_books_outlive_what_is_deleted_and_nothing_is_deleted_while_money_is_held(lab, client, sign_in):
    owner = sign_in(Role.OWNER)
    reservation = reserve(run := open_run(lab, "5"), pounds(500))
    spend(run, "paid", 300, "p1")
    with pytest.raises(Conflict, match="still active"):
        services.release_by_hand(reservation, by=owner)
    run_services.cancel_run(run)
    assert books(lab) == {"GBP": (200, 300)}
    with pytest.raises(Conflict, match=r"£2\.00 reserved"):
        delete_workflow(workflow=run.workflow, typed_name="Study")
    with pytest.raises(Conflict, match=r"£2\.00 reserved"):
        delete_project(project=lab.project, typed_name="Lab")
    client.post(f"/projects/{lab.project.pk}/money/reservations/{reservation.pk}/", {"release": 1})
    delete_workflow(workflow=run.workflow, typed_name="Study")
    for view in ("runs", "blocks", "ledger"):
        page = client.get(f"/projects/{lab.project.pk}/money/", {"view": view}).text
        assert "(deleted)" in page
        assert "£3.00" in page
    delete_project(project=lab.project, typed_name="Lab")
    assert Entry.objects.get().reservation.project_name == "Lab"


def test_lists_and_files_agree_with_the_entries(lab, client, sign_in):
    sign_in(Role.OWNER)
    first, second = open_run(lab, "5"), open_run(lab, "5", name="=Other")
    reserve(first, pounds(500))
    other = reserve(second, pounds(500))
    for key, (run, pence, who) in enumerate([(first, 110, "p1"), (first, 20, "p2"), (second, 7, "p1")]):
        spend(run, str(key), pence, who)
    api = f"/api/projects/{lab.project.pk}"
    adjust = f"{api}/money/reservations/{other.pk}/adjust/"
    for _ in range(2):
        assert client.post(adjust, {"amount": "-0.02", "note": "Refund", "key": "a"}).status_code == 201
    assert "cannot have come back" in client.post(adjust, {"amount": "-1", "note": "x", "key": "b"}).json()["detail"]

    def listed(route, *fields, **query):
        page, rows = client.get(f"{api}/{route}/", {"limit": 1, **query}).json(), []
        while rows.extend(page["results"]) or page["next"]:
            page = client.get(page["next"]).json()
        return [tuple(row[field] for field in fields) for row in rows]

    assert listed("money/participants", "participant", "spent") == [("p1", 117), ("p2", 20)]
    assert listed("money/participants", "participant", "spent", run=second.pk) == [("p1", 7)]
    assert listed("money/runs", "run", "spent") == [(second.pk, 5), (first.pk, 130)]
    assert listed("money/reservations", "by_kind", run=second.pk) == [({"reward": 7, "adjustment": -2},)]
    assert listed("ledger", "amount") == [(-2,), (7,), (20,), (110,)]
    assert listed("ledger", "amount", run=first.pk, participant="p1") == [(110,)]
    assert listed("ledger", "amount", block="ask", kind="adjustment") == [(-2,)]
    rows = list(csv.DictReader(io.StringIO(client.get(f"{api}/ledger/download/").getvalue().decode("utf-8-sig"))))
    assert [(row["amount"], row["amount_minor"]) for row in rows][::3] == [("1.1", "110"), ("-0.02", "-2")]
    assert not rows[-1]["workflow"].startswith("=")
    assert client.get(f"{api}/ledger/download/", {"format": "xlsx"}).getvalue().startswith(b"PK")
