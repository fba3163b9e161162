import pytest

from tests.workflows.blocks.harness import column, run, table
from workflows.errors import BlockError


def draw(rows, **params):
    spec = run("chart", rows, **params)["chart"]
    return spec, spec["data"]["values"]


def test_bars_are_summarised_and_column_names_are_only_titles():
    rows = table(**{"a.b": [10, "10", 9, 9], "c[0]": [1, 2, 5, None], "s": "uuvv"})
    spec, values = draw(rows, x="a.b", y="c[0]", series="s")
    assert values == [{"x": "10", "series": "u", "y": 1.5}, {"x": "9", "series": "v", "y": 5}]
    assert {channel["field"] for channel in spec["encoding"].values()} == {"x", "y", "series"}
    assert spec["encoding"]["x"]["scale"]["domain"] == ["9", "10"]
    assert spec["encoding"]["y"]["axis"]["title"] == "Mean of c[0]"
    assert spec["title"]["subtitle"] == ["Rows left out for an empty c[0]: 1."]


def test_a_line_runs_in_order_of_x():
    _, values = draw(table(x=["10", 9, 10]), kind="line", x="x")
    assert [(value["x"], value["y"]) for value in values] == [(9, 1), (10, 2)]


@pytest.mark.parametrize(
    ("cells", "bins", "bars"),
    [
        ([1, 4, 5, 5], 20, [(1, 2, 1), (4, 5, 1), (5, 6, 2)]),
        ([0.0, 0.3, 0.95, 1.0], 10, [(0, 0.1, 1), (0.3, 0.4, 1), (0.9, 1, 2)]),
        ([-0.5, -0.5], 20, [(-0.5, 0, 2)]),
    ],
)
def test_a_histogram_has_round_edges_and_counts_every_number(cells, bins, bars):
    _, values = draw(table(x=cells), kind="histogram", x="x", bins=bins)
    assert [(value["x"], value["x2"], value["y"]) for value in values] == bars


@pytest.mark.parametrize(("kind", "marks"), [("bar", 50), ("line", 5000), ("scatter", 5000)])
def test_a_chart_says_when_it_shows_only_part_of_the_data(kind, marks):
    spec, values = draw(table(x=range(6000), y=range(6000)), kind=kind, x="x", y="y")
    assert len(set(column(values, "x"))) == marks
    assert "of 6,000" in spec["title"]["subtitle"][0]


@pytest.mark.parametrize(("kind", "y"), [("bar", "y"), ("line", "y"), ("scatter", "y"), ("histogram", "")])
def test_every_kind_draws_no_rows_and_refuses_text_or_too_many_series(kind, y):
    params = {"kind": kind, "x": "x", "y": y}
    assert draw([], **params)[0]["title"]["subtitle"] == ["There is nothing to draw."]
    with pytest.raises(BlockError, match="needs numbers"):
        draw(table(x="a", y="a"), **params)
    with pytest.raises(BlockError, match="21 different values"):
        draw(table(x=range(21), y=range(21)), series="x", **params)
