from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.workflows.inference.crowds import DATA, calibration_error, credit, recorded, simulate
from workflows.inference.blend import blend, stack
from workflows.inference.calibration import estimate
from workflows.inference.dawid_skene import DawidSkene, Priors, dawid_skene
from workflows.inference.glad import glad
from workflows.inference.mace import mace
from workflows.inference.majority import majority, weighted_majority
from workflows.inference.one_coin import one_coin
from workflows.inference.votes import Votes

MODELS = [dawid_skene, one_coin, mace, glad, blend]
METHODS = [majority, weighted_majority, *MODELS]
TWO_ITEMS = [("1", "A", "yes"), ("1", "B", "yes"), ("2", "A", "yes"), ("2", "B", "no")]
ANY_ANSWERS = st.lists(st.tuples(*map(st.sampled_from, ["12345", "ABCD", "xyz"])), min_size=1)


def labelled(method, answers, truth=None):
    votes = Votes.of(*zip(*answers, strict=True), truth)
    result = estimate(votes, method(votes))
    rows = zip(votes.items, result.label, result.confidence, result.tie, strict=True)
    return {item: (votes.labels[label], confidence, tie) for item, label, confidence, tie in rows}


def accuracy(method, answers, truth, known=None):
    votes = Votes.of(*answers, known)
    return credit(votes, method(votes), truth).mean()


def confidence_and_outcome(method, answers, truth, known=None):
    result = labelled(method, zip(*answers, strict=True), known)
    judged = [(result[item][1], result[item][0] == truth[item]) for item in result if item not in (known or {})]
    return np.array(judged).T


def test_majority_gives_the_winners_share_and_flags_a_tie():
    assert [row[1:] for row in labelled(majority, TWO_ITEMS).values()] == [(1, False), (0.5, True)]


def test_a_workers_repeated_answers_share_one_vote():
    answers = [("1", "A", "x")] * 3 + [("1", "A", "y"), ("1", "B", "y")]
    assert labelled(majority, answers) == {"1": ("y", (1 / 4 + 1) / 2, False)}


def test_ties_favour_no_label_and_no_worker_and_stay_when_items_are_added():
    answers = [(str(item), worker, label) for item in range(1000) for worker, label in ("Aa", "Bb")]
    result = labelled(majority, answers)
    assert 450 < Counter(label for label, _, _ in result.values())["a"] < 550
    assert labelled(majority, answers[-100:]).items() <= result.items()


def test_one_em_iteration_matches_the_worked_example():
    # Either worker was right on 1.5 of 2 items, and the crowd starts from 1.4 of 2.
    right = (1.5 + 4 * (3 + 1.4) / (4 + 2)) / (2 + 4)
    # Each factor is (answers seen + 2 imagined at that accuracy) / (items of that class seen + 2).
    hit, miss = 2 * right, 2 * (1 - right)
    no = 1.5 * (0.5 + miss) / 2.5 * np.array([miss, 0.5 + hit]) / 2.5
    yes = 2.5 * (1.5 + hit) / 3.5 * np.array([1 + hit, 0.5 + miss]) / 3.5
    model = DawidSkene(Votes.of(*zip(*TWO_ITEMS, strict=True)), Priors(by_class=2, by_worker=4))
    assert model.improve(np.array([[0, 0.5], [1, 0.5]])) == pytest.approx(np.array([no, yes]) / (no + yes))


def test_stacking_finds_the_share_of_items_that_each_model_explains():
    assert stack(np.log([[1] * 750 + [1e-9] * 250, [1e-9] * 750 + [1] * 250])) == pytest.approx([0.75, 0.25], abs=0.001)


@pytest.mark.parametrize("method", [dawid_skene, one_coin, mace, blend])
def test_a_proven_worker_outweighs_two_who_always_say_the_same(method):
    answers = [(str(item), worker, "ab"[item % 2]) for item in range(40) for worker in "ABC"]
    answers += [(str(item), worker, "a") for item in range(41) for worker in "YZ"] + [("40", "A", "b")]
    assert labelled(majority, answers)["40"][0] == "a"
    assert labelled(method, answers)["40"][0] == "b"


@pytest.mark.parametrize("method", MODELS)
@pytest.mark.parametrize("labels", ["a", "aaaaaaaaab", "abcdef"])
def test_single_votes_stand_with_modest_confidence(method, labels):
    result = labelled(method, [(str(item), "A", label) for item, label in enumerate(labels)])
    assert [label for label, _, _ in result.values()] == list(labels)
    assert all(0.6 < confidence < 0.87 for _, confidence, _ in result.values())


@pytest.mark.parametrize("method", METHODS)
def test_an_item_on_which_nobody_agrees_is_an_unsure_tie_however_many_the_classes(method):
    answers = [(str(item), f"{worker}{item}", f"{worker}{item}") for item in range(50) for worker in "abc"]
    _, confidence, tie = labelled(method, answers)["7"]
    assert tie
    assert confidence < 0.34


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=40, deadline=None)
@given(ANY_ANSWERS, st.dictionaries(st.sampled_from("12"), st.sampled_from("xyw")), st.randoms())
def test_any_answers_in_any_order_give_the_truth_or_a_label_that_somebody_gave(method, answers, truth, random):
    result = labelled(method, answers, truth)
    assert result == labelled(method, random.sample(answers, len(answers)), truth)
    for item, (label, confidence, _) in result.items():
        assert label in ({truth[item]} if item in truth else {said for about, _, said in answers if about == item})
        assert 0 < confidence <= 1


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=40, deadline=None)
@given(ANY_ANSWERS)
def test_respelling_the_labels_changes_nothing_else(method, answers):
    answers = list({answer[:2]: answer for answer in answers}.values())
    new = {"x": "9", "y": "10", "z": "-"}
    assert labelled(method, [(item, worker, new[label]) for item, worker, label in answers]) == {
        item: (new[label], pytest.approx(confidence), tie)
        for item, (label, confidence, tie) in labelled(method, answers).items()
    }


@pytest.mark.parametrize("method", [weighted_majority, *MODELS])
def test_models_beat_the_majority_among_spammers(method):
    crowd = simulate(1000, 5, 40, 3, spammers=0.4)
    assert accuracy(method, *crowd) > accuracy(majority, *crowd) + 0.05


@pytest.mark.parametrize(
    "crowd",
    [
        {"votes": 3, "workers": 50, "classes": 3, "skills": (300, 200)},
        {"votes": 3, "workers": 5000, "classes": 3},
        {"votes": 3, "workers": 50, "classes": 2, "prior": [0.95, 0.05]},
        {"votes": 3, "workers": 300, "classes": 20},
        {"votes": 9, "workers": 50, "classes": 4, "ambiguity": 0.2},
    ],
    ids=["equal workers", "two answers each", "a rare class", "many classes", "shared mistakes"],
)
def test_the_blend_does_not_lose_to_the_majority_where_there_is_little_to_learn(crowd):
    answers, truth = simulate(3000, **crowd)
    assert accuracy(blend, answers, truth) > accuracy(majority, answers, truth) - 0.005


@pytest.mark.parametrize("method", [weighted_majority, *MODELS])
def test_a_little_gold_overrules_a_majority_that_lies(method):
    answers, truth = simulate(500, 7, 10, 2, skills=(18, 2), liars=0.6)
    assert accuracy(method, answers, truth) < 0.4
    assert accuracy(method, answers, truth, dict(list(truth.items())[:20])) > 0.9


def test_confidence_is_calibrated_where_workers_err_together():
    crowd = simulate(3000, 7, 50, 3, ambiguity=0.15)
    assert calibration_error(*confidence_and_outcome(blend, *crowd)) < 0.05


@pytest.mark.parametrize("ambiguity", [0, 0.3])
def test_known_answers_calibrate_a_crowd_that_the_prior_does_not_suit(ambiguity):
    answers, truth = simulate(3000, 7, 50, 3, ambiguity=ambiguity)
    before = calibration_error(*confidence_and_outcome(blend, answers, truth))
    after = calibration_error(*confidence_and_outcome(blend, answers, truth, dict(list(truth.items())[:300])))
    assert after < 0.7 * before


@pytest.mark.skipif(not DATA.is_dir(), reason="The real answers are not beside this checkout.")
@pytest.mark.parametrize("method", [dawid_skene, blend])
@pytest.mark.parametrize(
    ("name", "crowd_kit"),
    [("rte", 0.9275), ("dog", 0.8426), ("duck", 0.8889), ("product", 0.9397), ("weather_sentiment", 0.8467)],
)
def test_real_answers_come_within_half_a_point_of_crowd_kits_best(method, name, crowd_kit):
    assert accuracy(method, *recorded(DATA / name)) >= crowd_kit - 0.005
