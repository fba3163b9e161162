import re
from pathlib import Path

import pytest
import yaml

from tests.workflows.blocks.harness import build

REFERENCE = (Path(__file__).parents[3] / "docs" / "blocks.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## ([a-z]+)\n(.*?)(?=^## |\Z)", REFERENCE, re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("name", SECTIONS)
def test_the_reference_has_a_valid_example_and_names_every_parameter(name):
    (example,) = yaml.safe_load(SECTIONS[name].split("```")[1].removeprefix("yaml")).values()
    block = build(example["type"], **example["params"])
    assert block.name == name
    assert [param for param in block.Params.model_fields if f"`{param}`" not in SECTIONS[name]] == []
