import datetime as dt

import pytest

from runs.services import RunOptions, start_run
from tests.lab import code
from workflows.errors import Refusal
from workflows.graph import parents_of
from workflows.levels import critical_path, levels_of
from workflows.validation import parse_spec, validate


def with_values(text, values, *after, **options):
    return code(text, *after, **options) | {"params": {"code": text, "values": values}}


def run(lab, blocks, document=None, **options):
    workflow = lab.save(blocks, **document or {})
    return lab.finish(start_run(workflow=workflow, options=RunOptions(**options)))


def test_the_date_and_parameters_are_filled_in_with_their_types_and_stay_text(lab):
    values = {"day": "{{ date - 1 }}", "limit": "{{ params.limit }}", "file": "{{params.name}}-{{ date }}"}
    blocks = {"a": with_values('return [input["day"], input["limit"], input["file"], "{{ date }}"]', values)}
    given = {"limit": "7", "name": '"; {{ date }}'}

    report = run(lab, blocks, {"parameters": {"limit": 1, "name": "x"}}, date=dt.date(2027, 3, 1), parameters=given)

    assert report["outputs"]["a"] == ["2027-02-28", 7, '"; {{ date }}-2027-03-01', "2027-03-01"]


def test_only_blocks_that_use_the_date_miss_the_cache_on_another_day(lab):
    blocks = {"dated": code('return "{{ date }}"', cache=True), "plain": code("return 1", cache=True)}
    run(lab, blocks, date=dt.date(2027, 3, 1))

    report = run(lab, blocks, date=dt.date(2027, 3, 2))

    assert {label: block["cached"] for label, block in report["blocks"].items()} == {"dated": False, "plain": True}


def test_repeated_blocks_pair_up_and_a_plain_child_reads_every_copy(lab):
    sites = "{{ params.sites }}"
    blocks = {
        "load": with_values('return input["site"]', {"site": "{{ each }}"}, for_each=sites, cache=True),
        "shout": code('return input["load"].upper()', "load", for_each=sites),
        "all": code("return input", "shout"),
    }
    run(lab, blocks, {"parameters": {"sites": ["a", "b.org"]}})

    report = run(lab, blocks, {"parameters": {"sites": ["a", "b.org"]}}, parameters={"sites": "c, b.org"})

    assert report["outputs"] == {"all": {"shout[c]": "C", "shout[b_org]": "B.ORG"}}
    assert [label for label, block in report["blocks"].items() if block["cached"]] == ["load[b_org]"]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (with_values("return 1", {"x": "{{ params.limt }}"}), "no parameter “limt”. Did you mean “limit”"),
        (code("return {{ params.limit }}"), "pasted into code"),
        (with_values("return 1", {"x": "{{ each }}"}), "needs a `for_each`"),
        (with_values("return 1", {"x": "{{ each.name }}"}, for_each=[1]), "has no “name”"),
        (code("return 1", for_each=[]), "needs a list"),
        (code("return 1", for_each=list(range(30_000))), "over 20,000 blocks"),
        (code("return 1", produces="x-{{ date }}"), "its own products"),
        (code("return 1", start_after="soon"), "not “soon”"),
    ],
)
def test_a_bad_reference_is_refused_with_its_remedy(block, message):
    with pytest.raises(Refusal, match=f"Block “a”: .*{message}"):
        validate(parse_spec({"name": "Study", "parameters": {"limit": 1}, "blocks": {"a": block}}))


@pytest.mark.parametrize(("given", "message"), [({"limit": "many"}, "takes a number"), ({"limt": "1"}, "no parameter")])
def test_a_bad_value_for_a_parameter_is_refused(lab, given, message):
    with pytest.raises(Refusal, match=message):
        run(lab, {"a": code("return 1")}, {"parameters": {"limit": 1}}, parameters=given)


def test_a_blocks_level_is_its_longest_path():
    arcs = {"0": [], "13000": ["13001", "13058"], "13001": ["0"], "13058": ["0"], "13098": ["13000"]}
    arcs |= {"13099": ["13098"], "13120": ["0"], "99999": ["13099", "13120"]}

    levels = levels_of(arcs)

    assert levels == [["0"], ["13001", "13058", "13120"], ["13000"], ["13098"], ["13099"], ["99999"]]
    assert critical_path(arcs, levels, {}) == ["0", "13001", "13000", "13098", "13099", "99999"]
    assert critical_path(arcs, levels, {"13120": 5, "13098": 4}) == ["0", "13120", "99999"]


def test_levels_are_right_where_the_number_of_paths_would_overflow():
    ladder = {f"{side}{n}": [f"a{n - 1}", f"b{n - 1}"] if n else [] for n in range(200) for side in "ab"}

    assert levels_of(ladder) == [[f"a{n}", f"b{n}"] for n in range(200)]


def test_products_within_a_workflow_count_towards_levels():
    blocks = {"late": code("return 1", requires="x"), "early": code("return 1", produces="x")}

    assert levels_of(parents_of(parse_spec({"name": "Study", "blocks": blocks}).blocks)) == [["early"], ["late"]]
