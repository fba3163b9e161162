from random import Random

import pytest
from pytest import approx

from tests.workflows.blocks.harness import column, run, table
from workflows.errors import BlockError

# Krippendorff (2011), "Computing Krippendorff's alpha-reliability": four observers, twelve units, some gaps.
OBSERVERS = {"A": "123321412...", "B": "1233224125.3", "C": ".3332342251.", "D": "12332441251."}
RELIABILITY = [
    {"item": item, "worker": worker, "label": None if value == "." else value}
    for worker, values in OBSERVERS.items()
    for item, value in enumerate(values)
]
# Fleiss (1971), table 1: how many of six psychiatrists gave each of 30 patients each of five diagnoses.
DIAGNOSES = (
    "00060 03003 01401 00006 03030 20400 00402 20310 20040 00006 10050 11040 03300 10050 02031 "
    "00501 30012 51000 02040 10203 00006 01050 02013 20040 10041 05010 40002 02040 10500 00006"
)


def summary(rows, **params):
    return run("agreement", rows, **params)["summary"]


def two_raters(matrix):
    pairs = [(a, b) for a, row in enumerate(matrix) for b, count in enumerate(row) for _ in range(count)]
    return [{"item": n, "worker": who, "label": pair[who]} for n, pair in enumerate(pairs) for who in (0, 1)]


@pytest.mark.parametrize(
    ("level", "alpha"), {"nominal": 0.743, "ordinal": 0.815, "interval": 0.849, "ratio": 0.797}.items()
)
def test_alpha_is_krippendorffs(level, alpha):
    found = summary(RELIABILITY, level=level)[0]
    assert found["value"] == approx(alpha, abs=5e-4) and found["low"] < alpha < found["high"]
    assert (found["items"], found["workers"], found["answers"]) == (11, 4, 40)
    assert found["note"] == "Left out: rows with no answer (7), items with one answer (1)."


def test_kappa_is_fleisss_and_with_gaps_gwets():
    rows = [
        {"item": item, "label": "abcde"[kind]}
        for item, counts in enumerate(DIAGNOSES.split())
        for kind, count in enumerate(counts)
        for _ in range(int(count))
    ]
    assert column(summary(rows), "value")[1:] == approx([0.430, 0.5556], abs=5e-4)
    assert column(summary(RELIABILITY, level="nominal"), "value")[1:] == approx([0.76117, 0.81818], abs=1e-5)


def test_kappa_is_cohens():
    rows = two_raters([[88, 14, 18], [10, 40, 10], [2, 6, 12]])  # Cohen (1960), table 2
    output = run("agreement", rows, level="nominal")
    (pair,) = output["pairs"]
    assert (pair["kappa"], pair["raw_agreement"]) == approx((0.492, 0.7), abs=5e-4)
    assert (pair["low"], pair["high"]) == approx((0.392, 0.592), abs=0.01)  # by Fleiss, Cohen and Everitt's variance
    assert output["summary"][2].items() >= {"statistic": "Cohen's kappa", "value": pair["kappa"]}.items()


@pytest.mark.parametrize(("weights", "kappa"), [("none", 0.5954), ("linear", 0.6524), ("quadratic", 0.7023)])
def test_weighted_kappa_of_stuarts_eye_grades(weights, kappa):
    rows = two_raters([[1520, 266, 124, 66], [234, 1512, 432, 78], [117, 362, 1772, 205], [36, 82, 179, 492]])
    assert run("agreement", rows, weights=weights, level="nominal")["pairs"][0]["kappa"] == approx(kappa, abs=1e-4)


@pytest.mark.parametrize(("level", "near"), [("auto", 2 / 3), ("jaccard", 1 / 2)])
def test_sets_agree_in_part_and_in_any_order(level, near):
    rows = table(item=[1, 1, 2, 2, 3, 3], worker="ababab", label=[["x", "y"], '["y", "x"]', ["x"], ["x", "y"], [], []])
    assert summary(rows, level=level)[0]["value"] == approx(1 - near / ((3 * near + 8) / 5), abs=1e-6)


def test_the_level_follows_the_answers_and_words_can_be_ordered():
    assert column(summary(RELIABILITY), "level")[:3] == ["nominal", "ordinal", "interval"]
    words = ["none", "low", "fair", "good", "best"]
    rows = [row | {"label": row["label"] and words[int(row["label"]) - 1]} for row in RELIABILITY]
    assert summary(rows, order=words)[0]["value"] == approx(0.815, abs=5e-4)
    with pytest.raises(BlockError, match="“best” is not in `order`"):
        summary(rows, order=words[:-1])
    with pytest.raises(BlockError, match="List the answers in `order`"):
        summary(rows, level="interval")


def test_only_the_seed_moves_an_interval():
    mixed = [row | {"label": row["label"] and float(row["label"])} for row in Random(0).sample(RELIABILITY, 48)]
    assert summary(mixed) == summary(RELIABILITY) != summary(RELIABILITY, seed=-1)


def test_conditions_are_apart_and_a_repeat_is_no_second_opinion():
    rows = table(condition="aaaaabbbb", item="112221122", worker="pqpqqpqpq", label="xxyyxxyyx")
    first, *_, last = summary(rows)
    assert (first["condition"], first["value"], last["condition"], last["value"]) == ("a", 1, "b", 0)
    assert first["low"] is None and "repeats by the same worker (1)" in first["note"]


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval", "ratio", "masi"])
@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([], "No item has"),
        (table(item="12", label="12"), "No item has"),
        (table(item="1122", worker="abab", label=[0.1] * 4), "Every answer is the same"),
    ],
)
def test_what_is_undefined_is_null_with_a_reason(rows, reason, level):
    for found in summary(rows, level=level)[:2]:
        assert found["value"] is None and reason in found["note"]


def test_a_stray_text_among_ratings_is_named():
    ratings = [{"item": n // 2, "label": n} for n in range(20)]
    assert summary([*ratings, {"item": 0, "label": "00"}])[0]["level"] == "interval"
    found = summary([*ratings, {"item": 0, "label": "NA"}])[0]
    assert found["level"] == "nominal" and "because “NA” is not a number" in found["note"]
