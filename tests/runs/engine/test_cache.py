import pytest

from runs import services
from runs.models import CacheEntry
from tests.lab import code, texts


def pipeline(first='return input["default"]', second='return len(input["first"])'):
    return {
        "first": code(first, cache=True),
        "second": code(second, "first", cache=True),
        "third": code('return input["second"] * 2', "second", cache=True),
        "aside": code('return len(input["default"])', cache=True),
    }


def ran(report):
    assert report["state"] == "finished"
    return {label for label, block in report["blocks"].items() if not block["cached"]}


def test_a_second_run_reuses_every_entry(lab):
    first, second = lab.run(pipeline(), items=texts(3)), lab.run(pipeline(), items=texts(3))

    assert (ran(first), ran(second)) == (set(pipeline()), set())
    assert second["outputs"] == first["outputs"] == {"third": 6, "aside": 3}
    assert second["blocks"]["third"]["cache_entry"] == first["blocks"]["third"]["cache_entry"]


def test_changed_code_runs_that_block_and_those_whose_input_it_changes(lab):
    lab.run(pipeline(), items=texts(3))

    assert ran(lab.run(pipeline(second='return len(input["first"]) + 0'), items=texts(3))) == {"second"}
    changed = lab.run(pipeline(second='return len(input["first"]) + 1'), items=texts(3))
    assert (ran(changed), changed["outputs"]["third"]) == ({"second", "third"}, 8)


def test_changed_items_run_what_reads_them(lab):
    lab.run(pipeline(), items=texts(3))

    assert ran(lab.run(pipeline(), items=texts(3)[::-1])) == {"first", "second", "aside"}


def test_the_order_of_parents_is_part_of_the_key(lab):
    def blocks(*after):
        return {"a": code("return 1"), "b": code("return 2"), "c": code("return list(input)", *after, cache=True)}

    lab.run(blocks("a", "b"))

    assert lab.run(blocks("b", "a"))["outputs"] == {"c": ["b", "a"]}


@pytest.mark.parametrize("other", [{}, {"simulate": True, "seed": 1}, {"recording": [{"item": 1}]}, {"name": "Other"}])
def test_nothing_stored_under_one_source_or_workflow_serves_another(lab, other):
    lab.run(pipeline(), items=texts(3), simulate=True)

    assert ran(lab.run(pipeline(), items=texts(3), **other)) == set(pipeline())


def test_a_block_without_cache_always_runs(lab):
    lab.run({"plain": code("return 1")})

    assert ran(lab.run({"plain": code("return 1")})) == {"plain"}


def test_a_cleared_entry_is_computed_again_and_its_run_still_shows_it(lab):
    run = lab.start(pipeline(), items=texts(3))
    lab.work()

    services.clear_cache(CacheEntry.objects.filter(label="third"))

    assert ran(lab.run(pipeline(), items=texts(3))) == {"third"}
    assert lab.finish(run)["outputs"]["third"] == 6
