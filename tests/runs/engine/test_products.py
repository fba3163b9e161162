import datetime as dt

import pytest

from runs import services
from runs.engine.products import Supply
from runs.reruns import rerun_from
from tests.lab import code, states, texts
from workflows.errors import Refusal
from workflows.expansion import parameter_values
from workflows.models import Workflow
from workflows.validation import parse_spec

MONDAY, TUESDAY = dt.date(2027, 3, 1), dt.date(2027, 3, 2)
READ_ALL = {"process": code('return input["all"]', requires=["all"])}


def importer(text="return 1"):
    return {"load": code(text, produces=["all"])}


def reason(report, label="process"):
    return report["blocks"][label]["reason"]


def test_a_product_arrives_by_name_from_all_its_producers(lab):
    lab.run(importer("return 3"), name="Other")
    blocks = {"a": code("return 1", produces="all"), "b": code("return None", produces="all")}

    report = lab.run(blocks | {"process": code("return input", requires="all")}, items=texts(1))

    assert report["outputs"]["process"] == {"default": texts(1), "all": {"a": 1, "b": None, "Other.load": 3}}


def test_a_consumer_waits_for_every_saved_producer_and_names_those_missing(lab):
    one, _ = lab.save(importer(), "One"), lab.save(importer(), "Two")
    consumer = lab.start(READ_ALL, date=MONDAY)
    lab.run(importer(), name="Two", date=MONDAY)
    lab.save(importer(), "Three")

    report = lab.finish(consumer)
    assert (report["state"], report["blocks"]["process"]["attempts"]) == ("waiting", 0)
    assert (
        reason(report) == "Waits for “all”: One.load has not run for 2027-03-01; Three.load has not run for 2027-03-01."
    )

    lab.run(importer(), name="Three", date=MONDAY)
    one.delete()
    assert lab.finish(consumer)["outputs"] == {"process": {"Three.load": 1, "Two.load": 1}}


@pytest.mark.parametrize("elsewhere", [{"date": TUESDAY}, {"date": MONDAY, "simulate": True}])
def test_another_date_or_a_rehearsal_supplies_nothing(lab, elsewhere):
    lab.run(importer(), name="One", **elsewhere)

    assert lab.run(READ_ALL, date=MONDAY)["state"] == "waiting"


def test_a_product_that_nobody_produces_is_never_available(lab):
    assert reason(lab.run(READ_ALL)) == "Waits for “all”: no block produces it."


def test_only_the_latest_run_counts_and_its_failure_holds_the_consumer(lab):
    lab.run(importer(), name="One")
    broken = lab.start(importer("return 1 / 0"), name="One")
    consumer = lab.start(READ_ALL)

    assert reason(lab.finish(consumer)) == f"Waits for “all”: One.load has failed in run {broken.pk}."
    lab.run(importer("return 2"), name="One")
    assert lab.finish(consumer)["outputs"] == {"process": {"One.load": 2}}


def test_a_failed_producer_in_the_same_run_fails_the_run(lab):
    report = lab.run(importer("return 1 / 0") | READ_ALL)

    assert (report["state"], states(report)["process"]) == ("failed", "not_started")


def test_a_changed_product_is_not_served_from_the_cache(lab):
    cached = {"process": READ_ALL["process"] | {"cache": True}}
    lab.run(importer(), name="One")
    lab.run(cached)
    assert lab.run(cached)["blocks"]["process"]["cached"]

    lab.run(importer("return 2"), name="One")

    assert lab.run(cached)["outputs"] == {"process": {"One.load": 2}}


def test_a_cycle_through_products_is_refused_by_name(lab):
    with pytest.raises(Refusal, match="a → product “x” → b → a"):
        lab.save({"a": code("return 1", "b", produces="x"), "b": code("return 1", requires="x")})
    lab.save({"a": code("return 1", requires="y"), "b": code("return 1", "a", produces="x")}, "One")

    with pytest.raises(Refusal, match=r"cycle: .*One\.b → product “x” → Two\.c"):
        lab.save({"c": code("return 1", requires="x", produces="y")}, "Two")
    assert [workflow.name for workflow in Workflow.objects.all()] == ["One"]


def test_two_workflows_may_feed_each_other_where_no_block_waits_for_itself(lab):
    one = {"first": code("return 1", produces="x"), "last": code('return input["y"]', requires="y")}
    two = {"middle": code('return input["x"]["One.first"] + 1', requires="x", produces="y")}
    run = lab.start(one, name="One")
    lab.start(two, name="Two")

    assert lab.finish(run)["outputs"]["last"] == {"Two.middle": 2}


def test_a_rerun_with_dependants_carries_the_new_output_through_other_workflows(lab):
    source = lab.start(importer("import random\nreturn random.random()") | {"aside": code("return 0")}, name="One")
    lab.start({"pass": code('return input["all"]["One.load"]', requires="all", produces="next")}, name="Two")
    lab.start(
        {"last": code('return input["next"]["Two.pass"]', requires="next"), "idle": code("return 0")}, name="Three"
    )
    lab.run({"unrelated": code("return 0")}, name="Four")
    before = lab.finish(source)["outputs"]["load"]

    one, _, three = (lab.finish(run) for run in rerun_from(run=source, label="load", with_dependants=True))

    assert three["outputs"]["last"] == one["outputs"]["load"] != before
    assert one["blocks"]["aside"]["cached"] and three["blocks"]["idle"]["cached"]


def test_registering_twice_queues_nothing_twice(lab):
    def register(blocks):
        options = services.RunOptions(date=MONDAY)
        [(run, is_new)] = services.register_runs([services.prepare_run(workflow=lab.save(blocks), options=options)])
        return run, is_new

    first, _ = register(importer())

    assert register(importer()) == (first, False)
    assert register(importer("return 2"))[1]


def shops(*products):
    load = code('return input["shop"]', produces=list(products), for_each="{{ params.shops }}")
    load["params"]["values"] = {"shop": "{{ each }}"}
    return {"load": load}


@pytest.mark.parametrize("given", [["north", "south", "east"], ["north"], ["east"]])
def test_a_product_has_every_copy_that_its_producers_run_was_given(lab, given):
    workflow = lab.save(shops("all"), "Shops", parameters={"shops": ["north", "south"]})
    consumer = lab.start(READ_ALL, date=MONDAY)
    assert "Shops.load[south] has not run" in reason(lab.finish(consumer))

    services.start_run(workflow=workflow, options=services.RunOptions(date=MONDAY, parameters={"shops": given}))

    assert lab.finish(consumer)["outputs"] == {"process": {f"Shops.load[{shop}]": shop for shop in given}}


def test_a_product_named_after_a_copy_comes_from_that_copy_alone(lab):
    workflow = lab.save(shops("{{ each }}"), "Shops", parameters={"shops": ["north"]})
    options = services.RunOptions(date=MONDAY, parameters={"shops": ["east", "west"]})
    run = services.start_run(workflow=workflow, options=options)

    report = lab.run({name: code(f'return input["{name}"]', requires=name) for name in ("east", "north")}, date=MONDAY)

    assert report["outputs"] == {"east": {"Shops.load[east]": "east"}}
    assert Supply(run).names() == {"east", "west", "north"}


def test_a_consumer_is_told_while_its_producers_run_has_failed_before_it(lab):
    consumer = lab.start(READ_ALL)
    producer = lab.start({"fetch": code("return 1 / 0"), "load": code("return 1", "fetch", produces="all")}, name="One")
    assert reason(lab.finish(consumer)) == f"Waits for “all”: run {producer.pk} failed before One.load."

    services.retry_run(producer)
    assert consumer.steps.get().reason == f"Waits for “all”: One.load has not started in run {producer.pk}."


def test_a_rerun_starts_no_other_block_that_a_person_has_suspended(lab):
    run = lab.start({"a": code("return 1"), "held": code("return 2")})
    services.suspend_run(run, "held")
    lab.work()

    [rerun] = rerun_from(run=run, label="a")

    assert states(lab.finish(rerun)) == {"a": "finished", "held": "suspended"}


def test_a_list_whose_default_begins_with_null_takes_any_values():
    spec = parse_spec({"name": "Study", "parameters": {"shops": [None]}, "blocks": importer()})

    assert parameter_values(spec, {"shops": "a,b"}) == {"shops": ["a", "b"]}
