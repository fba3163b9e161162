import io
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests.workflows.blocks.harness import run, table
from workflows.analysis import images
from workflows.analysis.images import chart_image
from workflows.errors import Refusal

ODD = "<b>'a\".b[0]"
ROWS = table(
    condition=[ODD] * 4 + ["c\x01"] * 4,
    item="11221122",
    worker="pqpqrsrs",
    label="xxyxyyxy",
    truth="xxyyxxyy",
    n=range(8),
)


@pytest.mark.parametrize(
    ("block", "params"),
    [
        ("agreement", {}),
        ("evaluate", {}),
        ("evaluate", {"label": "n", "truth": "item", "kind": "numbers"}),
        ("compare", {}),
        ("chart", {"x": "condition"}),
    ],
)
def test_each_chart_is_drawn_with_users_text_as_text(block, params):
    output = run(block, ROWS, **params)
    svg = chart_image(output["chart"].get("chart", output["chart"]), "svg")
    assert ODD in ElementTree.fromstring(svg).itertext() and b"NaN" not in svg


@pytest.mark.parametrize("params", [{"x": "label"}, {"x": "n", "kind": "histogram"}, {"x": "label", "kind": "line"}])
@pytest.mark.parametrize("labels", ["ab", "aab", "aaab"])
def test_rows_are_counted_in_whole_numbers(params, labels):
    chart = run("chart", table(label=labels, n=[100 * ord(each) for each in labels]), **params)["chart"]
    texts = list(ElementTree.fromstring(chart_image(chart, "svg")).itertext())
    assert "1" in texts and not [text for text in texts if "." in text]


def test_a_png_is_sharp_enough_to_print():
    image = Image.open(io.BytesIO(chart_image(run("chart", ROWS, x="label")["chart"], "png")))
    assert image.width > 2000 and image.info["dpi"][0] == pytest.approx(300, abs=1)
    assert len(image.getcolors(2**24)) > 10


def test_an_image_refers_to_nothing_outside_itself():
    with pytest.raises(Refusal, match="cannot load a URL"):
        chart_image({"data": {"url": "rows.json"}, "mark": "bar"}, "svg")
    mark = {"type": "text", "text": "Go", "fill": "url(elsewhere.svg#a)", "href": "elsewhere.html", "aria": False}
    svg = chart_image({"data": {"values": [{"url": 1}]}, "mark": mark}, "svg")
    assert b">Go<" in svg and b"elsewhere" not in svg


def test_a_chart_that_is_broken_or_too_heavy_is_refused(monkeypatch):
    with pytest.raises(Refusal, match="cannot be drawn"):
        chart_image({"mark": "no such mark"}, "png")
    monkeypatch.setattr(images, "MEMORY_BYTES", 1)
    with pytest.raises(Refusal, match="too much time or memory"):
        chart_image({"data": {"sequence": {"start": 0, "stop": 1e5}}, "mark": "point"}, "svg")
