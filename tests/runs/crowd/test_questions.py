import json
import re
from collections import Counter
from random import Random
from urllib.parse import urlencode

import pytest
from django.http import QueryDict
from django.template.loader import render_to_string
from pydantic import TypeAdapter, ValidationError

from runs.crowd.participation.forms import PageForm
from runs.crowd.rehearsals.responses import describe, is_right, make_up, read_cell, read_gold
from runs.crowd.task import Element, check_conditions
from tests.runs.crowd.designs import ITEM, PASSAGE, QUESTIONS, span
from workflows.errors import Refusal
from workflows.tables.reading import read_table
from workflows.tables.writing import write_table
from workflows.values import as_text

design = TypeAdapter(list[Element]).validate_python
SHOWN = {column: as_text(cell) for column, cell in ITEM.items()}
ASKED = {question.name: question for question in design(QUESTIONS)}
BOX = {"x": 0.1, "y": 0.1, "width": 0.4, "height": 0.4, "label": "cat"}


def ask(kind, **settings):
    return design([{"ask": kind, "name": "q", **settings}])[0]


def form(elements, *fields, seed="", words=None):
    """Each of `fields` is what was sent for one element."""
    posted = QueryDict(urlencode({f"u0-{n}": given for n, given in enumerate(fields)}, doseq=True)) if fields else None
    return PageForm(elements, {0: SHOWN}, posted, seed=seed, project_id=0, words=words or {})


def errors(page):
    return [part.error for _, parts in page.items for part in parts]


@pytest.mark.parametrize(
    ("question", "given", "error"),
    [
        (ASKED["pet"], "2", "could not be read"),
        (ASKED["pet"], ["0", "1"], "only one"),
        (ask("choice", options=[*"abc"], multiple=True, max_choices=2), ["0", "1", "2"], "at most 2"),
        (ASKED["cute"], "5", "could not be read"),
        (ASKED["weight"], "-0.1", "0 or more"),
        (ASKED["weight"], "0.25", "steps of 0.1"),
        *((ASKED["weight"], text, "Enter a number") for text in ("nan", "1,000", "1_0", "inf", "9" * 5000)),
        (ASKED["weight"], "1e999", "or less"),
        (ASKED["sure"], "", "needs an answer"),
        (ask("text", min_length=5), " abc  ", "at least 5"),
        (ASKED["foods"], "0,1", "Put 3 in order"),
        (ASKED["foods"], "0,1,1", "Put 3 in order"),
        (ask("pairwise", first="old", second="new"), "2", "could not be read"),
        (ASKED["names"], '[{"start": 0, "end": 999, "label": "place"}]', "could not be read"),
        (ASKED["names"], '[{"start": 2, "end": 2, "label": "place"}]', "could not be read"),
        (ASKED["names"], '[{"start": 0, "end": 3, "label": "dog"}]', "not one of the options"),
        (ask("highlight", column="passage", allow_none=False), "[]", "at least 1"),
        (ASKED["animals"], json.dumps([BOX | {"x": 0.7}]), "could not be read"),
        (ASKED["animals"], "[" * 5000, "could not be read"),
    ],
)
def test_the_server_refuses_what_a_page_could_not_have_sent(db, question, given, error):
    page = form([question], given)
    assert not page.is_valid
    assert error in errors(page)[0]


def test_a_hidden_question_is_null_and_a_shown_one_is_required():
    elements = design(
        [
            {"ask": "choice", "name": "a", "options": ["yes", "no"]},
            {"ask": "number", "name": "b", "when": {"question": "a", "answer": "no"}},
            {"ask": "text", "name": "c", "when": {"question": "b", "at_most": 0}},
        ]
    )
    assert form(elements, "0", "0", "left over").responses == {0: {"a": "yes", "b": None, "c": None}}
    assert form(elements, "1", "0", "zero").responses == {0: {"a": "no", "b": 0, "c": "zero"}}
    missing = form(elements, "1", "-1", "", words={"needs_answer": "Manca {0} {n.x}"})
    assert errors(missing) == ["", "", "Manca {0} {n.x}"]


@pytest.mark.parametrize(
    ("when", "fault"),
    [
        ({"question": "pets"}, "Did you mean “pet”"),
        ({"question": "pet", "answer": "No"}, "Did you mean “no”"),
        ({"question": "pet", "at_least": 1}, "gives no number"),
        ({"question": "why", "answer": "x"}, "has no options"),
    ],
)
def test_a_condition_that_cannot_work_is_named(when, fault):
    check_conditions(design(QUESTIONS))
    with pytest.raises(ValueError, match=fault):
        check_conditions(design([*QUESTIONS, {"show": "note", "text": "Hello", "when": when}]))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("choice", {"options": ["a"]}),
        ("choice", {"options": ["a", "b"], "multiple": True, "min_choices": 3}),
        ("likert", {"labels": ["a", "b", "c"]}),
        ("slider", {"min": 5, "max": 5}),
        ("pairwise", {"first": "tie", "second": "b", "tie": True}),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(kind, settings):
    with pytest.raises(ValidationError):
        ask(kind, **settings)


def test_what_is_stored_is_what_was_drawn_there_however_it_was_shuffled():
    elements = [ask("choice", options=["a", "b", "c", "other"], shuffle=True, keep_last=1), ASKED["better"]]
    firsts = Counter()
    for seed in map(str, range(200)):
        [(_, (choice, pair))] = form(elements, seed=seed).items
        stored = form(elements, "0", "0", seed=seed).responses[0]
        assert (stored["q"], ITEM[stored["better"]]) == (choice.choices[0].label, pair.choices[0].cell.content)
        assert choice.choices[-1].label == "other"
        firsts.update(stored.values())
    assert min(firsts[value] for value in "abc") > 45
    assert min(firsts["old"], firsts["new"]) > 75


def test_a_page_holds_neither_stored_values_nor_the_names_of_compared_columns_nor_markup_from_items():
    options = [{"value": "secret", "label": "One"}, {"value": "hidden", "label": "Two"}]
    elements = [ask("choice", options=options), ask("pairwise", first="old", second="passage"), ASKED["names"]]
    html = render_to_string("crowd/items.html", {"form": form(elements[:2])})
    assert not re.search('secret|hidden|passage|"old"|<b>', html)
    assert "<b>" not in render_to_string("crowd/items.html", {"form": form(elements)})


@pytest.mark.parametrize("cell", ['["a", "b|c"]', "a\r\nb|c\na"])
def test_options_come_from_a_column(cell):
    question = ask("choice", options_column="offered", options=["none"])
    assert list(question.labels({"offered": cell})) == ["a", "b|c", "none"]
    assert list(question.labels({"offered": "a | b"})) == ["a", "b", "none"]


def test_a_question_with_nothing_to_pick_or_mark_is_not_asked():
    elements, shown = [ASKED["traits"], ASKED["names"]], {"offered": "", "passage": " "}
    page = PageForm(elements, {0: shown}, QueryDict(), seed="", project_id=0, words={})
    assert (page.is_valid, page.responses) == (True, {0: {"traits": None, "names": None}})
    assert [read_cell(question, "", known) for question in elements for known in (shown, None)] == [None] * 4


@pytest.mark.parametrize(
    ("question", "cell", "right", "wrong"),
    [
        (ask("choice", options=[*"abc"]), "a\r\nB", ["a", "b"], ["c", None]),
        (ask("choice", options=["a\nb", "a"]), "a\nb", ["a\nb"], ["a"]),
        (ASKED["traits"], "furry\n=fast", [["furry"], ["furry", "=fast"]], [["furry", "small, round"]]),
        (ASKED["traits"], '["=fast", "furry"]', [["furry", "=fast"]], [["furry"]]),
        (ASKED["cute"], "4\nVery", [4, 5], [3]),
        (ask("number", tolerance=0.1), 0.3, [0.2, 0.4], [0.41]),
        (ASKED["sure"], "80", [70, 90], [69]),
        (ASKED["why"], "C++\nIt's wild", ["c++", " “it\u2019s  WILD.” "], ["C", "wild"]),
        (ASKED["foods"], "fish > milk > grass", [["fish", "milk", "grass"]], [["milk", "fish", "grass"]]),
        (ASKED["better"], "new\ntie", ["new", "tie"], ["old"]),
        (ask("highlight", column="passage"), "today", [[{"start": len(PASSAGE) - 6, "end": len(PASSAGE)}]], [[]]),
        (ASKED["names"], [span("東京", "place")], [[span("東京 ", "place")]], [[span("東京", "person")]]),
        (ASKED["names"], "[]", [[]], [[span("Zoë", "person")], None]),
        (ASKED["animals"], json.dumps([BOX]), [[BOX | {"x": 0.2}]], [[BOX | {"x": 0.3}], [BOX, BOX | {"x": 0.11}]]),
    ],
)
def test_gold_accepts_what_is_near_enough(question, cell, right, wrong):
    accepted = read_gold(question, cell, SHOWN)
    judged = [is_right(question, response, accepted) for response in right + wrong]
    assert judged == [True] * len(right) + [False] * len(wrong)
    assert all(describe(question, each, SHOWN) for each in accepted)


@pytest.mark.parametrize(
    ("name", "cell", "cause"),
    [
        ("traits", "furry\nfury", "Did you mean “furry”"),
        ("names", [span("Zoë", "person") | {"text": "Joe"}], "does not have this passage"),
        ("names", [{"text": "t", "label": "place"}], "more than once"),
        ("animals", [{"x": 10, "y": 10, "width": 50, "height": 50}], "fractions of the image"),
    ],
)
def test_a_wrong_gold_cell_says_why(name, cell, cause):
    with pytest.raises(Refusal, match=cause):
        read_gold(ASKED[name], cell, SHOWN)


ODD = design(
    [
        {"ask": "number", "name": "a", "max": -3.5, "step": 0.3},
        {"ask": "number", "name": "b", "min": 0, "max": 0.001},
        {"ask": "slider", "name": "c", "min": -1, "max": 1, "step": 0.07},
        {"ask": "likert", "name": "d", "points": 2, "start": -1},
        {"ask": "text", "name": "e", "min_length": 3, "max_length": 4},
        {"ask": "ranking", "name": "f", "options_column": "offered", "top": 1},
        {"ask": "choice", "name": "g", "options": [*"abcd"], "multiple": True, "min_choices": 3, "max_choices": 3},
        {"ask": "highlight", "name": "h", "column": "passage", "max_marks": 1, "allow_none": False},
        {"ask": "boxes", "name": "i", "column": "photo", "min_overlap": 0.95},
    ]
)


def simulate(number, skill, gold=None):
    elements = [*ASKED.values(), *ODD]
    return make_up(elements, SHOWN, truth=str(number // 2), person=Random(number), skill=skill, gold=gold or {})


@pytest.mark.parametrize("format", ["csv", "xlsx", "json"])
def test_simulated_responses_are_valid_and_read_back_from_a_download(tmp_path, format):
    rows = [simulate(number, skill=number % 3 / 2) for number in range(150)]
    assert {(row["pet"], row["why"] is None) for row in rows} == {("yes", True), ("no", False)}
    path = tmp_path / f"answers.{format}"
    path.write_bytes(b"".join(write_table(rows, list(rows[0]), format)))
    cells = list(read_table(path).rows())
    for shown in (SHOWN, None):
        assert [
            {q.name: read_cell(q, row.get(q.name), shown) for q in [*ASKED.values(), *ODD]} for row in cells
        ] == rows


def test_stored_responses_are_displayed_as_they_were_given(db):
    elements = [*ASKED.values(), *ODD]
    for number in range(10):
        stored = simulate(number, skill=0.5)
        page = form(elements, seed=str(number)).displaying({0: stored})
        [(_, parts)] = page.items
        drawn = {p.element.name: [c.position for c in p.choices if c.is_chosen] or p.given for p in parts}
        again = form(elements, *(drawn.get(question.name, "") for question in elements), seed=str(number))
        assert again.responses[0] == stored
        assert len(re.findall("<fieldset[^>]* disabled", render_to_string("crowd/items.html", {"form": page}))) == len(
            drawn
        )


@pytest.mark.parametrize(
    ("question", "keys"),
    [
        (ask("choice", options=["yes", "no"]), ["1", "2"]),
        (ask("choice", options=["0", "1", "2+"]), ["0", "1", ""]),
        (ask("likert", points=3, start=-1), ["", "0", "1"]),
    ],
)
def test_a_digit_never_chooses_another_digit(question, keys):
    [(_, [part])] = form([question]).items
    assert [choice.key for choice in part.choices] == keys


def test_skill_decides_how_often_simulated_people_match_gold():
    gold = {name: [response] for name, response in simulate(7, skill=1).items() if response is not None}
    questions = [question for question in [*ASKED.values(), *ODD] if question.name in gold]

    def right(skill):
        rows = [simulate(number, skill, gold) for number in range(100)]
        return [sum(is_right(q, row[q.name], gold[q.name]) for row in rows) for q in questions]

    for spammer, middling, expert in zip(right(0), right(0.7), right(1), strict=True):
        assert spammer < middling < expert == 100
