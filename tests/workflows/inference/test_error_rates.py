"""Seeded simulations. The full grid is in tests/benchmarks/analysis.py."""

import numpy as np
import pytest
from pytest import approx

from tests.workflows.inference.experiments import Design
from workflows.inference.agreement import Agreement, nominal_distances
from workflows.inference.effects import adjusted


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        (6, 20, "between"),
        (30, 20, "between", True),
        (12, 12, "within"),
        (30, 20, "within", True),
        (24, 16, "counterbalanced"),
    ],
)
def test_about_one_test_in_twenty_rejects_where_there_is_no_effect(layout, binary):
    assert 0.025 <= Design(*layout, binary=binary).rejections(600) <= 0.075


def test_a_real_effect_is_found_and_its_interval_covers_it():
    random = np.random.default_rng(0)
    ends = np.array([Design(30, 20).difference(random, effect=1.4).interval(0.95) for _ in range(400)])
    assert (ends[:, 0] > 0).mean() > 0.8
    assert ((ends[:, 0] < 1.4) & (ends[:, 1] > 1.4)).mean() == approx(0.95, abs=0.025)


def test_effects_that_cancel_in_a_latin_square_cost_no_power():
    design = Design(24, 16, "counterbalanced", participant_sd=3, item_sd=3, slope_sd=0)
    assert design.rejections(200, effect=0.5) > 0.8


@pytest.mark.parametrize("count", [40, 800])
def test_the_interval_of_alpha_covers_the_truth(count):
    random, items, covered = np.random.default_rng(0), np.arange(count).repeat(3), []
    for _ in range(200):
        truths, guesses = random.integers(3, size=count)[items], random.integers(3, size=len(items))
        alpha = Agreement().alpha(
            items, np.where(random.random(len(items)) < 0.7, truths, guesses), nominal_distances(3)
        )
        covered.append(alpha.low < 0.7**2 < alpha.high)
    assert np.mean(covered) == approx(0.95, abs=0.04)


def test_corrections():
    p = [0.01, 0.04, 0.03, 0.005]
    assert adjusted(p, "holm") == approx([0.03, 0.06, 0.06, 0.02])
    assert adjusted(p, "fdr") == approx([0.02, 0.04, 0.04, 0.02])
    assert adjusted([0.01, 0.6], "bonferroni") == [0.02, 1]
