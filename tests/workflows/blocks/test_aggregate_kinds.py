from random import Random

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.workflows.blocks.harness import aggregate, column, table
from tests.workflows.inference.crowds import DATA, recorded, simulate
from workflows.errors import BlockError

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="The real answers are not beside this checkout.")


def one_item(*labels, **columns):
    return [{"item": "1", "worker": f"w{n}", "label": label, **columns} for n, label in enumerate(labels)]


def as_rows(answers):
    return table(**dict(zip(("item", "worker", "label"), answers, strict=True)))


def of_kind(kind):
    return {"kind": kind} | ({"sides": ["old", "new"]} if kind == "pairwise" else {})


def kind_of(rows):
    return aggregate(rows)["model"][0]["kind"]


def span(start, end, label=None, text="The quick brown fox jumps"):
    return {"start": start, "end": end, "text": text[start:end]} | ({"label": label} if label else {})


def box(x, y, width=0.2, height=0.2, **more):
    return {"x": x, "y": y, "width": width, "height": height, **more}


def rated(items=300, votes=4, workers=20, *, shift=0):
    """Each worker has a bias, and one in five is five times as noisy."""
    random = Random(0)
    truth = [random.gauss(50, 15) for _ in range(items)]
    bias = [shift + (worker % 3 - 1) * 8 for worker in range(workers)]
    rows = [
        {"item": item, "worker": who, "label": round(random.gauss(value + bias[who], 3 if who % 5 else 15))}
        for item, value in enumerate(truth)
        for who in random.sample(range(workers), votes)
    ]
    return rows, np.array(truth)


def rmse(rows, truth):
    return np.sqrt(np.mean((np.array(column(rows, "label")) - truth) ** 2))


EXAMPLES = {
    "choice": ["cat", "dog", "cat"],
    "rating": [1.5, 2, "3.25"],
    "multiple": [["a", "b"], ["a", "c"], ["b"]],
    "ranking": [["a", "b", "c"], ["b", "a", "c"], ["a", "c", "b"]],
    "spans": [[span(0, 9)], [], [span(4, 15)]],
    "boxes": [[box(0.1, 0.1)], [], [box(0.12, 0.1), box(0.6, 0.6)]],
    "text": [f"Answer number {n}" for n in range(13)],
    "pairwise": ["old", "new", "tie"],
}


@pytest.mark.parametrize("kind", EXAMPLES)
def test_the_kind_is_inferred_from_cells_and_from_their_text_in_a_spreadsheet(kind):
    rows = one_item(*EXAMPLES[kind], old="x", new="y")
    assert kind_of(rows) == kind
    as_text = [row | {"label": orjson.dumps(row["label"]).decode().strip('"')} for row in rows]
    assert aggregate(as_text) == aggregate(rows)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", EXAMPLES)
@pytest.mark.parametrize(("items", "workers"), [(1, 1), (4, 1), (1, 2), (12, 4)])
def test_every_kind_copes_with_few_answers_and_ignores_the_order_of_rows(kind, items, workers):
    random = Random(1)
    rows = [
        {"item": item, "worker": worker, "label": random.choice(EXAMPLES[kind]), "old": "x", "new": "y"}
        for item in range(items)
        for worker in range(workers)
    ]
    params = of_kind(kind)
    result, again = aggregate(rows, **params), aggregate(random.sample(rows, len(rows)), **params)
    assert sorted(again["out"], key=lambda row: int(row["item"])) == result["out"]
    assert (again["workers"], again.get("scores")) == (result["workers"], result.get("scores"))
    assert all(0 <= row["confidence"] < 1 and row["votes"] == workers for row in result["out"])
    assert aggregate([], **params) == {"out": []}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", EXAMPLES)
def test_an_answer_that_everybody_gave_comes_out_as_it_went_in(kind):
    answer = EXAMPLES[kind][0]
    [row] = aggregate(one_item(answer, answer, answer, old="x", new="y"), **of_kind(kind))["out"]
    assert (row["label"], row["tie"]) == (answer, False)


@pytest.mark.parametrize("kind", EXAMPLES)
def test_a_known_answer_stands_against_the_crowd(kind):
    right, wrong = EXAMPLES[kind][:2]
    rows = one_item(wrong, wrong, known=right, old="x", new="y")
    [row] = aggregate(rows, kind=kind, truth="known")["out"]
    assert (row["label"], row["confidence"], row["votes"]) == (right, 1, 2)


@pytest.mark.parametrize("classes", [4, 50])
@pytest.mark.parametrize("cell", [str, int])
def test_classes_that_happen_to_be_numbers_are_choices(classes, cell):
    (items, workers, labels), _ = simulate(300, 3, 20, classes)
    assert kind_of(as_rows([items, workers, list(map(cell, labels))])) == "choice"


@needs_data
@pytest.mark.parametrize(("name", "kind"), [("dog", "choice"), ("weather_sentiment", "choice"), ("emotion", "rating")])
def test_the_kind_of_real_answers(name, kind):
    assert kind_of(as_rows(recorded(DATA / name)[0])) == kind


@needs_data
def test_real_ratings_come_nearer_the_truth_than_their_mean():
    answers, truth = recorded(DATA / "emotion")
    auto, mean = (aggregate(as_rows(answers), method=method)["out"] for method in ("auto", "mean"))
    true = np.array([float(truth[row["item"]]) for row in auto])
    assert rmse(auto, true) < rmse(mean, true)


@pytest.mark.parametrize(("method", "expected"), [("mean", 4), ("median", 2.5)])
def test_the_mean_and_the_median(method, expected):
    assert column(aggregate(one_item(1, "02", 3, 10), method=method)["out"], "label") == [expected]


NUMBERS = st.sampled_from([0, 1, 2, -3.5, 1e-9, 1e15])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["auto", "mean", "median", "bias_noise"])
@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from("1234"), st.sampled_from("abc"), NUMBERS), min_size=1),
    st.dictionaries(st.sampled_from("12"), NUMBERS),
)
def test_any_ratings_give_values_within_their_range(method, answers, known):
    rows = [{"item": item, "worker": who, "label": label, "known": known.get(item)} for item, who, label in answers]
    numbers = [*column(rows, "label"), *known.values()]
    for row in aggregate(rows, kind="rating", method=method, truth="known")["out"]:
        assert min(numbers) <= row["label"] <= max(numbers)
        assert 0 <= row["confidence"] <= 1


def test_the_model_of_ratings_finds_each_workers_bias_and_noise():
    rows, truth = rated()
    result = aggregate(rows)
    assert rmse(result["out"], truth) < 0.6 * rmse(aggregate(rows, method="mean")["out"], truth)
    for row in result["workers"]:
        worker = int(row["worker"])
        assert row["bias"] == pytest.approx((worker % 3 - 1) * 8, abs=4)
        assert (row["noise"] > 8) == (worker % 5 == 0)


def test_known_ratings_take_out_a_bias_that_the_whole_crowd_shares():
    rows, truth = rated(shift=20)
    rows = [row | {"known": float(truth[row["item"]]) if row["item"] < 20 else None} for row in rows]
    assert rmse(aggregate(rows)["out"], truth) > 15
    assert rmse(aggregate(rows, truth="known")["out"], truth) < 4


def test_known_ratings_show_how_far_a_crowd_that_agrees_is_from_the_truth():
    rows, seen = rated()
    truth = seen + np.random.default_rng(0).normal(0, 10, len(seen))
    rows = [row | {"known": float(truth[row["item"]]) if row["item"] < 100 else None} for row in rows]
    labels = aggregate(rows, truth="known", tolerance=10)["out"][100:]
    within = np.abs(np.array(column(labels, "label")) - truth[100:]) <= 10
    assert np.mean(column(labels, "confidence")) == pytest.approx(within.mean(), abs=0.08)


def test_a_slip_of_the_keyboard_does_not_spoil_the_other_ratings():
    rows, truth = rated()
    rows[0]["label"] = 10**9
    assert rmse(aggregate(rows)["out"], truth) < 4


def test_quantities_of_very_different_sizes_get_their_median():
    rows = [
        {"item": power, "worker": worker, "label": 10**power * factor}
        for power in range(8)
        for worker, factor in enumerate([0.5, 1, 2])
    ]
    assert column(aggregate(rows)["out"], "label") == [10**power for power in range(8)]


@pytest.mark.parametrize("method", ["auto", "majority"])
def test_each_option_of_a_multiple_choice_is_decided_alone(method):
    rows = one_item(["a", "b"], ["a", "b", "c"], ["a"], ["b", "d"], ["a", "b"])
    assert column(aggregate(rows, method=method)["out"], "label") == [["a", "b"]]


def test_rankings_of_the_top_few_keep_their_length_and_score_every_option():
    result = aggregate(one_item(["a", "b"], ["b", "a"], ["a", "c"]), method="majority")
    assert column(result["out"], "label") == [["a", "b"]]
    assert [(row["contestant"], row["wins"], row["rank"]) for row in result["scores"]] == [
        ("a", 5, 1),
        ("b", 3, 2),
        ("c", 1, 3),
    ]


def test_rankings_too_long_to_score_still_get_their_label():
    order = list(map(str, range(11_000)))
    result = aggregate(one_item(order), kind="ranking")
    assert (result["out"][0]["label"], "scores" in result) == (order, False)


def test_passages_are_voted_on_character_by_character_and_label_by_label():
    rows = one_item(
        [span(0, 15, "x"), span(20, 25, "x")],
        [span(4, 19, "x"), span(20, 25, "y")],
        [span(10, 19, "x")],
    )
    assert column(aggregate(rows, method="majority")["out"], "label") == [[span(4, 19, "x")]]


def test_boxes_that_most_drew_get_their_median_edges_and_commonest_label():
    rows = one_item(
        [box(0.10, 0.1, label="cat"), box(0.6, 0.6, label="cat")],
        [box(0.12, 0.1, label="dog")],
        [box(0.17, 0.1, label="dog")],
    )
    assert column(aggregate(rows, method="majority")["out"], "label") == [[box(0.12, 0.1, label="dog")]]


def test_free_text_gives_the_answer_most_like_the_others():
    rows = one_item("The Eiffel tower", "eiffel tower.", "Eiffel Towr", "no idea", "a big mast")
    assert column(aggregate(rows, kind="text")["out"], "label") == ["eiffel tower."]


def test_workers_whose_text_is_never_like_anybodys_count_for_less():
    rows = [
        {"item": item, "worker": worker, "label": f"word {item}" if worker in "abc" else f"{worker * 5}"}
        for item in range(20)
        for worker in "abcyz"
    ]
    rows += table(item=[20] * 3, worker="ayz", label=["word 20", "junk", "junk"])
    assert aggregate(rows, kind="text", method="majority")["out"][-1]["label"] == "junk"
    assert aggregate(rows, kind="text")["out"][-1]["label"] == "word 20"


def test_comparisons_score_the_things_compared_whether_the_answer_is_a_side_or_what_it_holds():
    rows = table(item="112233", worker="ababab", left="xxyyxx", right="yyzzzz")
    by_side = [row | {"label": side} for row, side in zip(rows, ["left"] * 3 + ["tie", "left", "right"], strict=True)]
    by_name = [row | {"label": row.get(row["label"], "tie")} for row in by_side]
    scores = aggregate(by_side)["scores"]
    assert scores == aggregate(by_name, sides=["left", "right"])["scores"]
    assert [(row["contestant"], row["wins"], row["comparisons"]) for row in scores] == [
        ("x", 3, 4),
        ("y", 1.5, 4),
        ("z", 1.5, 4),
    ]


def test_comparisons_of_two_systems_outputs_score_the_systems():
    rows = table(item="1234", worker="aaaa", old="pqrs", new="tuvw", label=["new", "new", "new", "old"])
    assert [(row["contestant"], row["wins"]) for row in aggregate(rows)["scores"]] == [("new", 3), ("old", 1)]
    named = [row | {"by old": "A", "by new": "B" if row["item"] < "3" else "C"} for row in rows]
    assert column(aggregate(named, contestants=["by old", "by new"])["scores"], "contestant") == ["B", "C", "A"]


@pytest.mark.parametrize(
    ("labels", "params", "message"),
    [
        ([0.5] * 10 + ["NA"], {}, "Ratings need numbers, but “label” has “NA”"),
        ([[{"start": 3, "end": 1}]], {}, "`start` before their `end`"),
        ([[box(0, 0, width="wide")]], {}, "Boxes need lists of marks"),
        ([[span(0, 3)]], {"method": "mace"}, "mace is not for the kind spans"),
        (["neither"], {"sides": ["old", "new"]}, "the answer “neither”"),
        (["first", "second"], {"kind": "pairwise"}, "Name them in `sides`"),
    ],
)
def test_answers_that_do_not_fit_are_refused_by_name(labels, params, message):
    with pytest.raises(BlockError, match=message):
        aggregate(one_item(*labels, old="x", new="y"), **params)
