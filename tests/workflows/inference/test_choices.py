import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows.inference.dawid_skene import _Model, dawid_skene
from workflows.inference.majority import majority
from workflows.inference.votes import Votes

DATA = Path(__file__).parents[4] / "shared" / "data"
TWO_ITEMS = [("1", "A", "yes"), ("1", "B", "yes"), ("2", "A", "yes"), ("2", "B", "no")]


def estimate(method, answers, **options):
    votes = Votes.of(*zip(*answers, strict=True))
    result = method(votes, **options)
    rows = zip(votes.items, result.label, result.confidence, result.tie, strict=True)
    return {item: (votes.labels[label], confidence, tie) for item, label, confidence, tie in rows}


def test_majority_gives_the_winners_share_and_flags_a_tie():
    assert estimate(majority, TWO_ITEMS) == {"1": ("yes", 1, False), "2": ("no", 0.5, True)}


def test_a_workers_repeated_answers_share_one_vote():
    answers = [("1", "A", "x")] * 3 + [("1", "A", "y"), ("1", "B", "y")]
    assert estimate(majority, answers) == {"1": ("y", (1 / 4 + 1) / 2, False)}


def test_one_em_iteration_matches_the_worked_example():
    # Each factor is (answers seen + 1.4 if right, or 0.6 if wrong) / (items of that class seen + 2).
    no = np.array([1.5 * (1.1 / 2.5) * (0.6 / 2.5), 1.5 * (1.1 / 2.5) * (1.9 / 2.5)])
    yes = np.array([2.5 * (2.9 / 3.5) * (2.4 / 3.5), 2.5 * (2.9 / 3.5) * (1.1 / 3.5)])
    belief = _Model(Votes.of(*zip(*TWO_ITEMS, strict=True))).improve(np.array([[0, 0.5], [1, 0.5]]))
    assert belief == pytest.approx(np.array([no, yes]) / (no + yes))


def test_the_last_step_judges_each_item_by_the_others():
    assert estimate(dawid_skene, TWO_ITEMS, max_iterations=0) == {
        "1": ("yes", pytest.approx(0.76 * 0.56 / (0.76 * 0.56 + 0.44 * 0.24)), False),
        "2": ("yes", pytest.approx(2 * 0.8 * 0.2 / (2 * 0.8 * 0.2 + 0.3 * 0.7)), False),
    }


def test_a_proven_worker_outweighs_two_who_always_say_the_same():
    answers = [(str(item), worker, "ab"[item % 2]) for item in range(20) for worker in "ABC"]
    answers += [(str(item), worker, "a") for item in range(21) for worker in "YZ"] + [("20", "A", "b")]
    assert estimate(majority, answers)["20"][0] == "a"
    assert estimate(dawid_skene, answers)["20"][0] == "b"


@pytest.mark.parametrize("labels", ["a", "aaaaaaaaab", "abcdef"])
def test_single_votes_stand_with_modest_confidence(labels):
    result = estimate(dawid_skene, [(str(item), "A", label) for item, label in enumerate(labels)])
    assert list(result.values()) == [(label, pytest.approx(0.7), False) for label in labels]


def test_an_item_on_which_nobody_agrees_is_an_unsure_tie_however_many_the_classes():
    answers = [(str(item), f"{worker}{item}", f"{worker}{item}") for item in range(50) for worker in "abc"]
    label, confidence, tie = estimate(dawid_skene, answers)["7"]
    assert (label, tie) == ("a7", True)
    assert confidence < 1 / 3


@pytest.mark.parametrize("method", [majority, dawid_skene])
@given(st.lists(st.tuples(*map(st.sampled_from, ["12345", "ABCD", "xyz"])), min_size=1), st.randoms())
def test_any_answers_in_any_order_give_a_label_that_somebody_gave(method, answers, random):
    result = estimate(method, answers)
    assert result == estimate(method, random.sample(answers, len(answers)))
    for item, (label, confidence, _) in result.items():
        assert (item, label) in {(item, label) for item, _, label in answers}
        assert 0 < confidence <= 1


@pytest.mark.skipif(not DATA.is_dir(), reason="The real answers are not beside this checkout.")
@pytest.mark.parametrize(
    ("name", "crowd_kit"),
    [("rte", 0.9275), ("dog", 0.8426), ("duck", 0.8889), ("product", 0.9397), ("weather_sentiment", 0.84)],
)
def test_dawid_skene_is_within_half_a_point_of_crowd_kit_on_real_answers(name, crowd_kit):
    def read(file):
        return list(csv.DictReader((DATA / name / file).read_text(encoding="utf-8").splitlines()))

    result = estimate(dawid_skene, [(row["item"], row["worker"], row["label"]) for row in read("answers.csv")])
    right = [result[row["item"]][0] == row["label"] for row in read("truth.csv") if row["item"] in result]
    assert np.mean(right) >= crowd_kit - 0.005
