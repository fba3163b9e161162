"""Every page's links lead somewhere, and its commands and workflows are ones that CrowdHub takes."""

import json
import re
import shlex
from textwrap import indent

import pytest
import typer
import yaml

from crowdhub.cli import app
from tests.docs.pages import DOCS, PAGES, ROOT, examples, parts, read
from tests.lab import crowd_task
from workflows.blocks.registry import block_types
from workflows.files import load_workflow
from workflows.validation import validate


def each_page(having):
    return pytest.mark.parametrize("page", [page for page in PAGES if having(page)], ids=lambda page: page.name)


def anchors(page):
    tokens = [part for part in parts(page) if part.block]
    headings = [tokens[at + 1].children for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {
        re.sub(r"[^\w -]", "", "".join(part.content for part in each)).lower().replace(" ", "-") for each in headings
    }


def links(page):
    """Each link within the project, as a file and an anchor."""
    for part in parts(page):
        if (address := part.attrs.get("href") or part.attrs.get("src")) and "://" not in address:
            path, _, anchor = address.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@each_page(lambda page: "](" in read(page))
def test_links_and_anchors_resolve(page):
    broken = [(file, at) for file, at in links(page) if not file.exists() or (at and at not in anchors(file))]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(ROOT / "README.md")}


def commands(page):
    """The arguments of each `crowdhub` command in the page's shell examples."""
    for line in "".join(examples(page, "sh")).splitlines():
        if found := re.match(r"(?:docker compose exec web )?crowdhub ([^<]*)", line):
            yield shlex.split(found[1], comments=True)


@each_page(lambda page: re.search("crowdhub |`make |`python -m", read(page)))
def test_commands_are_ones_that_exist(page):
    known = typer.main.get_command(app).commands
    for name, *arguments in commands(page):
        known[name].make_context(name, arguments)
    # In a sentence, a command may come without its arguments.
    for text in [part.content for part in parts(page) if part.type == "code_inline"]:
        if found := re.match(r"crowdhub ([a-z][a-z-]*)(.*)", text):
            options = {option for param in known[found[1]].params for option in param.opts + param.secondary_opts}
            assert set(re.findall(r"--[a-z-]+", found[2])) <= options, text
        elif found := re.match(r"make ([a-z-]+)", text):
            assert f"\n{found[1]}:" in read(ROOT / "Makefile")
        elif found := re.match(r"python -m (tests[a-z_.]*[a-z])\b(?!\.)", text):
            assert (ROOT / found[1].replace(".", "/")).with_suffix(".py").exists()


@each_page(lambda page: "```yaml" in read(page))
def test_workflow_examples_are_valid(page, db):
    for example in examples(page, "yaml"):
        keys = yaml.load(example, yaml.CBaseLoader)
        if "blocks" in keys:
            validate(load_workflow(example.encode(), name=page.name).spec)
        elif "scrape_configs" not in keys:  # Prometheus's
            for block in as_blocks(example, keys).values():
                if block.type != "word_count":  # a plug-in, which its own tests install
                    block_types()[block.type].build(block.params)


def as_blocks(example, keys):
    """An example is some blocks, or else some parameters of a crowd task."""
    if all(isinstance(value, dict) and "type" in value for value in keys.values()):
        document = "blocks:\n" + indent(example, "  ")
    else:
        others = "".join(
            f"{key}: {json.dumps(value)}\n" for key, value in crowd_task()["params"].items() if key not in keys
        )
        document = "blocks:\n  ask:\n    type: do\n    params:\n" + indent(example + others, "      ")
    return load_workflow(f"name: Example\n{document}".encode(), name="example").spec.blocks


def test_the_readmes_rehearsal_and_the_daily_pipeline_run(installation, monkeypatch):
    pipeline = DOCS / "pipeline.md"
    for example in examples(pipeline, "yaml"):
        installation.write(f"daily/{yaml.safe_load(example)['name']}.yaml", example)
    monkeypatch.chdir(installation.folder)
    *by_hand, _from_cron = commands(pipeline)
    installation.python("from django.contrib.auth.models import User\nUser.objects.create_superuser('admin')")
    done = [installation.command(*arguments) for arguments in by_hand]
    assert [each.returncode for each in done] == [0] * 5, [each.stderr for each in done]
    assert installation.sql("SELECT cron FROM schedules_schedule") == [("0 9 * * *",)] * 2
    assert done[1].stdout.count("finished") == 6
    assert [row["item"] for row in json.loads(done[2].stdout)["outputs"]["labels"]] == [
        f"2027-03-01/{n}" for n in range(3)
    ]

    monkeypatch.chdir(ROOT)
    _serve, rehearsal = commands(ROOT / "README.md")
    assert installation.report(*rehearsal)["state"] == "finished"
