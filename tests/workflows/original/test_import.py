import copy
import json
from pathlib import Path

import pytest

from runs.crowd.participation.markdown import markdown_html
from tests.installation import SHARED
from workflows.errors import Refusal
from workflows.files import dump_workflow, load_workflow
from workflows.original.plain_text import PlainText
from workflows.validation import validate

FIXTURE = Path(__file__).with_name("screening.json")


@pytest.fixture
def export():
    return json.loads(FIXTURE.read_text())


def load(document):
    return load_workflow(json.dumps(document).encode(), name="old.json")


def graph_of(export):
    return export["workflow"]["data"]["graph"]


def design_of(export):
    return graph_of(export)["nodes"][1]["parameters"]["jobDesign"]


def lambdas(*nodes):
    """Each node is (label, code, its parents' indexes)."""
    ports = [{"id": "in", "in": True}, {"id": "out"}]
    graph = {"nodes": [], "links": []}
    for index, (label, code, parents) in enumerate(nodes):
        node = {"id": index, "type": "lambda", "label": label, "ports": ports, "parameters": {"code": code}}
        graph["nodes"].append(node)
        graph["links"] += [{"source": p, "sourcePort": "out", "target": index, "targetPort": "in"} for p in parents]
    return load({"graph": graph})


def test_blocks_keep_their_arcs_caching_positions_and_groups(export):
    file = load(export)
    blocks = file.spec.blocks
    assert (file.spec.name, file.spec.description) == ("Quick suppers", "Two wordings of one task")
    assert file.items == export["items"]
    assert {label: (block.after, block.cache) for label, block in blocks.items()} == {
        "under 0_5 h": ([], True),
        "brief": (["under 0_5 h"], True),
        "plain": (["under 0_5 h"], False),  # drawn from the input backwards
        "count": (["under 0_5 h", "brief", "plain"], False),
    }
    assert blocks["brief"].position == (450, 90)
    assert blocks["brief"].params["group"] == blocks["plain"].params["group"] == "Wording"
    assert load_workflow(dump_workflow(file.spec).encode(), name="new.yaml").spec == file.spec


def test_a_task_keeps_what_it_shows_and_asks(export):
    blocks = load(export).spec.blocks
    params = blocks["brief"].params
    assert [params[name] for name in ("platform", "title", "votes_per_item", "items_per_page")] == [
        *("link", "Judge a recipe", 2, 3)
    ]
    assert params["instructions"] == (
        "About a minute.\n\nRules\n\n1. Read it & think.\n2. See diets (https://example.org/diets)."
    )
    title, text, note, suits, tip = params["task"]
    assert (text["ask"], text["name"], note["text"]) == ("highlight", "hard_step", "Assume a small kitchen.")
    assert (title["column"], title["heading"], text["column"]) == ("dish", True, "method")
    assert (suits["name"], suits["question"], suits["multiple"]) == ("suits", "Whom does it suit?", True)
    assert suits["options"] == [{"value": "veg", "label": "Vegetarians"}, {"value": "kids", "label": "Children"}]
    assert tip == {"ask": "text", "name": "tip", "question": "Any tip?", "required": False, "lines": 5}
    _, easy = blocks["plain"].params["task"]
    assert ([option["value"] for option in easy["options"]], easy["dropdown"]) == (["1", "0"], True)


@pytest.mark.parametrize(
    "words",
    [
        "“brief”: Toloka is not available, so its platform is now `link`",
        "“plain”: Figure Eight is not available",
        "reward of 4 cents is dropped",
        "`maxVotes` (20) is dropped",
        "Group “Wording”: its message",
        "formatting of its instructions",
        "“under 0.5 h” is now “under 0_5 h”",
        "Link 6 has a loose end",
        "“count”: answers now arrive as rows",
    ],
)
def test_whatever_changes_gets_one_notice(export, words):
    assert sum(words in notice for notice in load(export).notices) == 1


def test_the_parts_of_an_export_load_as_the_whole_does(export):
    assert load(export["workflow"]).spec == load(export["workflow"]["data"]).spec == load(export).spec
    assert load(export["workflow"]).items == []


def test_a_task_design_alone_becomes_one_block(export):
    spec = load({"name": "Recipe task", **design_of(export)}).spec
    assert spec.blocks["task"].params["task"] == load(export).spec.blocks["brief"].params["task"]


def test_two_blocking_contexts_with_one_name_stay_two_groups(export):
    graph_of(export)["blockingContexts"].append({"id": "c2", "name": "Wording"})
    graph_of(export)["nodes"][2]["parameters"]["blockingContext"] = "c2"
    blocks = load(export).spec.blocks
    assert (blocks["brief"].params["group"], blocks["plain"].params["group"]) == ("Wording", "Wording 2")


def test_lambdas_read_renamed_parents_under_their_old_labels(lab):
    file = lambdas(
        ("a.b", "return 1", []),
        ("a_b", "return 2", []),
        ("step", "return 3", []),
        ("step", "return 4", []),
        ("step 2", "return 5", []),
        ("__proto__", "return 6", []),
        ("reader", "return Object.entries(input)", [0, 1, 3, 4, 5]),
        ("twins", "return input", [2, 3]),
    )
    assert lab.run(file.spec.document()["blocks"])["outputs"] == {
        "reader": [["a.b", 1], ["a_b", 2], ["step", 4], ["step 2", 5], ["__proto__", 6]],
        "twins": {"step": 3, "step 3": 4},
    }
    assert "“twins”: several of its parents had the label “step”" in file.notices[-1]


def test_signs_in_plain_text_do_not_become_markdown(export):
    design_of(export)["blocks"][1]["parameters"]["text"] = "# 2*3*4 is [not](x) a_b_"
    note = load(export).spec.blocks["brief"].params["task"][2]
    assert markdown_html(note["text"], 0) == "<p># 2*3*4 is [not](x) a_b_</p>\n"


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the original's own templates")
@pytest.mark.parametrize(
    ("template", "kinds", "answer"),
    [
        ("image-classification", ["image", "choice"], "cat_radio"),
        ("image-highlighting", ["boxes"], "annotation"),
        ("text-highlight", ["text", "text", "choice", "text"], "about_adults"),
    ],
)
def test_the_originals_templates_give_answers(lab, template, kinds, answer):
    spec = load(json.loads((SHARED / f"data/crowdhub-js/{template}.json").read_text())).spec
    assert [part.get("ask") or part["show"] for part in spec.blocks["task"].params["task"]] == kinds
    item = {"image_url": "https://example.org/cat.png", "title": "Cats", "text": "They purr."}
    rows = lab.run(spec.document()["blocks"], items=[item], simulate=True)["outputs"]["task"]
    assert [bool(row[answer]) for row in rows] == [True] * 3


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("links", {"targetPort": "n2-out"}, "between “under 0_5 h” and “brief” joins two outputs"),
        ("links", {"target": "gone"}, "link 1 names a block or a port that is not there"),
        ("nodes", {"id": "n2"}, "two of its blocks have the same id"),
        ("nodes", {"type": "rnd"}, "“under 0_5 h” has the type “rnd”"),
        ("nodes", {"x": "left"}, r"old.json is damaged at `graph.nodes\[1\].x`"),
    ],
)
def test_damage_is_named(export, part, change, message):
    graph_of(export)[part][0].update(change)
    with pytest.raises(Refusal, match=message):
        load(export)


def places(value, path=()):
    for key, inner in enumerate(value) if isinstance(value, list) else value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from places(inner, (*path, key))


@pytest.mark.parametrize("junk", [None, [], {"a": [1]}, "<![x.", 1.7e308])
def test_junk_anywhere_gives_a_workflow_or_a_message(export, junk):
    refused = 0
    for *parents, key in places(export):
        holder = damaged = copy.deepcopy(export)
        for parent in parents:
            holder = holder[parent]
        holder[key] = junk
        try:
            validate(load(damaged).spec)
        except Refusal:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("one\n  line<br>two", "one line\ntwo"),
        ("<ul><li>a</li><li><b>b</b>c</li></ul>", "• a\n• bc"),
        ("<table><tr><th>x</th><th>y</th></tr><tr><td>1</td><td>2</td></tr></table>", "x | y\n1 | 2"),
        ("<style>p {}</style><script>go()</script>1 &lt; 2", "1 < 2"),
    ],
)
def test_html_becomes_the_text_that_it_showed(html, text):
    assert PlainText(html).text == text


def test_the_commands_print_notices_and_use_the_files_items_only_for_want_of_others(installation):
    checked = installation.command("validate", FIXTURE)
    assert "is valid" in checked.stdout
    assert "platform is now `link`" in checked.stderr
    done = installation.command("run", FIXTURE, "--simulate", "--json")
    assert json.loads(done.stdout)["outputs"] == {"count": [2, 4, 2]}
    assert "platform is now `link`" in done.stderr

    toast = {"dish": "Toast", "method": "Toast it.", "minutes": 2}
    given = installation.report("run", FIXTURE, "--simulate", "--items", installation.write("toast.json", [toast]))
    assert given["outputs"] == {"count": [1, 2, 1]}
    installation.python(
        "from workflows.items import add_items\nfrom workflows.models import Project\n"
        f"add_items(project=Project.objects.get(), rows=[{toast}] * 3)"
    )
    assert installation.report("run", FIXTURE, "--simulate")["outputs"] == {"count": [3, 6, 3]}


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the original's own example")
def test_the_originals_own_example_finishes_with_answers(installation):
    report = installation.report("run", SHARED / "data/crowdhub-js/workflow-base.json", "--simulate")
    [answer] = report["outputs"]["do-F8"]
    assert answer["about_adults"] in ("yes", "no", "maybe")
    assert answer["answer"].startswith("Simulated answer")
