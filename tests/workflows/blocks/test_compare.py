from random import Random

import numpy as np
import pytest
from pytest import approx

from tests.workflows.blocks.harness import column, run, table
from workflows.errors import BlockError

# Student (1908), "The probable error of a mean": hours of sleep that ten patients gained from each of two drugs.
SLEEP = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2, 1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
DRUGS = "a" * 10 + "b" * 10


def comparisons(rows, **params):
    return run("compare", rows, **params)["comparisons"]


@pytest.mark.parametrize(
    ("ids", "design", "test"),
    [
        ({"worker": range(20)}, "between subjects", (1.8608, 17.776, 0.07939, -0.20548, 3.36548)),
        ({}, "independent rows", (1.8608, 17.776, 0.07939, -0.20548, 3.36548)),
        ({"worker": [*range(10)] * 2, "item": [1] * 20}, "within subjects", (4.0621, 9, 0.002833, 0.70011, 2.45989)),
        ({"item": [*range(10)] * 2}, "within items", (4.0621, 9, 0.002833, 0.70011, 2.45989)),
    ],
)
def test_single_answers_get_welchs_test_or_the_paired_one(ids, design, test):
    (found,) = comparisons(table(condition=DRUGS, label=SLEEP, **ids))
    assert [found[name] for name in ("t", "df", "p", "low", "high")] == approx(test, rel=1e-4)
    assert (found["design"], found["difference"], found["effect_size"]) == (design, 1.58, approx(0.8322, abs=1e-4))


def test_a_crossed_design_gets_the_error_term_of_the_quasi_f_test():
    random = np.random.default_rng(1)
    gains = random.normal(size=(8, 6)) + random.normal(size=(8, 1)) + random.normal(size=6)
    before = random.normal(size=(8, 6))
    rows = [
        {"condition": name, "worker": worker, "item": item, "label": float(value)}
        for name, values in (("a", before), ("b", before + gains))
        for (worker, item), value in np.ndenumerate(values)
    ]
    by_worker, by_item = gains.mean(axis=1), gains.mean(axis=0)
    residual = ((gains - by_worker[:, None] - by_item + gains.mean()) ** 2).sum() / 35
    error = 6 * by_worker.var(ddof=1) + 8 * by_item.var(ddof=1) - residual
    assert comparisons(rows)[0]["se"] == approx((error / 48) ** 0.5, abs=1e-6)
    assert comparisons(Random(0).sample(rows, len(rows))) == comparisons(rows)


def test_choices_become_proportions_and_all_tests_are_corrected_together():
    rows = table(
        condition=DRUGS, worker=range(20), label=["yes"] * 2 + ["no"] * 10 + ["yes"] * 8, truth=["no"] * 20, hours=SLEEP
    )
    chosen, correct, hours = found = comparisons(rows, measures=["label", "correct", "hours"])
    assert column(found, "measure") == ["label = yes", "correct", "hours"]
    assert (chosen["difference"], correct["difference"], chosen["effect_size"]) == approx((0.6, -0.6, 1.287), abs=1e-3)
    assert column(found, "p_adjusted") == approx([3 * chosen["p"], 3 * chosen["p"], hours["p"]], rel=1e-5)
    assert column(found, "significant") == [True, True, False]


def test_a_baseline_classes_and_multiple_choice():
    rows = table(condition="aabbcc", label=[1, 2, 3, 1, 2, 2], tags=[["x"], [], ["x", "y"], ["y"], None, []])
    output = run("compare", rows, measures=["label", "tags"], choices="label", baseline="b")
    assert column(output["comparisons"], "condition") == ["a", "c"] * 5
    assert output["conditions"][-1].items() >= {"measure": "tags = y", "mean": 0, "answers": 1, "missing": 1}.items()
    with pytest.raises(BlockError, match="no condition “d”"):
        comparisons(rows, baseline="d")


def test_a_busy_worker_counts_once_unless_answers_are_weighed():
    rows = table(condition="aaaabb", worker="pppqrs", label=[2, 2, 2, 6, 4, 6])
    assert [comparisons(rows, weight=weight)[0]["difference"] for weight in ("workers", "answers")] == [1, 2]


def test_lone_workers_are_compared_only_when_asked():
    rows = table(condition=DRUGS, worker=DRUGS, item=[*range(10)] * 2, label=SLEEP)
    (found,) = comparisons(rows)
    assert found["p"] is None and "clear `worker`" in found["note"]
    assert comparisons(rows, worker="")[0]["p"] == approx(0.002833, abs=1e-6)


def test_answers_that_do_not_vary():
    assert comparisons([]) == comparisons(table(condition="aa", label=[1, 2])) == []
    for values in ([0.1] * 10 + [0.3] * 10, [None] * 10 + SLEEP[:10], SLEEP[:10] + [x + 0.1 for x in SLEEP[:10]]):
        (found,) = comparisons(table(condition=DRUGS, worker=[*range(10)] * 2, label=values))
        assert found["p"] is None and found["note"]
    assert comparisons(table(condition=DRUGS, label=[0] * 10 + [1] * 10))[0]["significant"]
    assert comparisons(table(condition=DRUGS, label=[1] * 20))[0]["p"] == 1


def test_those_who_dropped_out_can_be_left_out():
    rows = table(condition=DRUGS + "aa", worker=[*range(10), *range(12)], label=[*SLEEP, 9, -5])
    assert comparisons(rows)[0]["design"] == "partly within subjects"
    output = run("compare", rows, paired=True)
    assert output["comparisons"] == comparisons(rows[:20]) and column(output["conditions"], "missing") == [2, 0]
