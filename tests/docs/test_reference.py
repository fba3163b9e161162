"""The reference pages say what the code has."""

import re

import typer

from crowdhub.cli import app
from runs.crowd.platforms.registry import built_in_platforms
from tests.docs import block_reference
from tests.docs.pages import DOCS, ROOT, read
from workflows.blocks.registry import block_types
from workflows.spec import BlockSpec, WorkflowSpec

OPTION = re.compile(r"--[a-z-]+")


def rows(page):
    """The cells of each table row that begins with code."""
    return [re.split(r"(?<!\\)\|", line)[1:-1] for line in read(DOCS / page).splitlines() if line.startswith("| `")]


def unmentioned(model, *pages):
    """The fields of a model, and of the models within it, that no code on those pages names."""
    schema = model.model_json_schema()
    fields = {name for part in [schema, *schema.get("$defs", {}).values()] for name in part.get("properties", ())}
    code = re.findall(r"```.*?```|`.*?`", "".join(read(DOCS / page) for page in pages), re.DOTALL)
    return fields - set(re.findall(r"\w+", " ".join(code)))


def test_the_blocks_reference_is_current():
    page = read(block_reference.PAGE)
    assert page == block_reference.current(), "Run `python -m tests.docs.block_reference`."
    for name in block_types():
        section = page.partition(f"\n## {name}\n")[2].partition("\n## ")[0]
        assert f"<!-- generated: {name} -->" in section
        assert f"  type: {name}\n" in section, "It needs an example."


def test_every_setting_of_a_crowd_task_and_its_platforms_is_described():
    assert not unmentioned(block_types()["do"].Params, "blocks.md", "crowd.md", "tasks.md", "adaptive-votes.md")
    for platform in built_in_platforms().values():
        assert not unmentioned(platform.Params, "platforms.md", "prolific.md", "models.md")


def test_every_key_of_a_workflow_file_is_described():
    assert not unmentioned(WorkflowSpec, "workflows.md") | unmentioned(BlockSpec, "workflows.md")


def test_every_command_is_listed_with_all_its_options():
    documented = {}
    for first, second, *_ in rows("commands.md"):
        if first.startswith(" `--"):
            for command in second.split(","):
                documented[command.strip()] |= set(OPTION.findall(first))
        else:
            documented[first.strip(" `").split()[0]] = set(OPTION.findall(first))

    def spellings(option):
        return option.secondary_opts if option.default is True else option.opts + option.secondary_opts

    assert documented == {
        name: {each for param in command.params for each in spellings(param) if each.startswith("--")}
        for name, command in typer.main.get_command(app).commands.items()
    }


def test_every_setting_is_listed():
    source = "".join(read(file) for app in ("crowdhub", "runs", "workflows") for file in (ROOT / app).rglob("*.py"))
    in_code = set(re.findall(r'(?:env\.\w+|environ\.get)\("([A-Z_]+)"', source))
    assert {row[0].strip(" `") for row in rows("settings.md")} == in_code
