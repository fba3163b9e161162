import numpy as np
import pytest

from workflows.inference import bradley_terry as module
from workflows.inference.bradley_terry import bradley_terry


@pytest.fixture(autouse=True, params=[1000, 0], ids=["table", "list"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(module, "FEW", request.param)


def scores(wins):
    winner, loser = np.nonzero(wins)
    return bradley_terry(winner, loser, np.array(wins, float)[winner, loser], len(wins))


def test_without_the_prior_each_contestant_is_expected_to_win_as_often_as_they_did(monkeypatch):
    monkeypatch.setattr(module, "PRIOR_PRECISION", 1e-6)
    wins = np.array([[0, 2, 0, 1], [3, 0, 5, 0], [0, 3, 0, 1], [4, 0, 3, 0]])
    strength = np.exp(scores(wins))
    expected = ((wins + wins.T) * strength[:, None] / (strength[:, None] + strength)).sum(axis=1)
    assert expected == pytest.approx(wins.sum(axis=1), abs=1e-3)
    assert strength == pytest.approx([0.640, 1.043, 0.660, 2.270], abs=0.001)


def test_three_wins_in_four_are_odds_of_three_to_one():
    first, second = scores([[0, 30_000], [10_000, 0]])
    assert (first - second, first + second) == pytest.approx((np.log(3), 0), abs=1e-4)


def test_a_long_chain_of_unbeaten_contestants_has_finite_scores_in_order():
    found = scores(np.eye(12, k=1) * 10_000)
    assert np.isfinite(found).all()
    assert (np.diff(found) < 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_sparse_and_lopsided_results_reach_the_optimum(seed, monkeypatch):
    random = np.random.default_rng(seed)
    wins = (random.random((60, 60)) < 0.03) * (1 - np.eye(60)) * 10 ** random.integers(4, size=(60, 60))
    found = scores(wins)
    monkeypatch.setattr(module, "FEW", 1000)
    monkeypatch.setattr(module, "TOLERANCE", 1e-10)
    best = scores(wins)
    expected = ((wins + wins.T) / (1 + np.exp(best - best[:, None]))).sum(axis=1)
    assert wins.sum(axis=1) - expected == pytest.approx(module.PRIOR_PRECISION * best, abs=1e-6)
    assert found == pytest.approx(best, abs=0.01)
