import datetime as dt

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.lab import code

DAYS = [dt.date(2027, 3, day) for day in (1, 3, 7)]


def product_map(lab, client, **query):
    return client.get(f"/api/projects/{lab.project.pk}/products/", query).json()


def test_the_map_gives_the_engines_own_reasons(lab, editor):
    made = lab.run({"good": code("return 1", produces=["x", "y"]), "bad": code("return 1 / 0", produces="x")}, name="A")
    used = lab.run({name: code("return 1", requires=name) for name in "xyz"}, name="B")

    x, y, z = product_map(lab, editor)["results"]

    assert [each["available"] for each in (x, y, z)] == [False, True, False]
    assert (x["held_by"], z["held_by"]) == (f"A.bad has failed in run {made['run']}", "no block produces it")
    assert all(each["held_by"] in used["blocks"][each["name"]]["reason"] for each in (x, z))
    assert [each["consumers"][0]["state"] for each in (x, y, z)] == ["waiting", "finished", "waiting"]
    assert "division by zero" in x["producers"][1]["reason"]
    assert [each["name"] for each in product_map(lab, editor, available=False, search="Z")["results"]] == ["z"]

    lab.save({"late": code("return 1", produces=["x", "y"])}, "C")
    drawn = editor.get(f"/api/runs/{used['run']}/products/").json()
    assert [[party["name"] for party in each["producers"]] for each in drawn] == [
        ["A.good", "A.bad", "C.late"],
        ["A.good"],  # it took its products before there was another producer
        [],
    ]


def test_each_date_and_source_has_its_own_map(lab, editor):
    assert product_map(lab, editor)["results"] == []
    blocks = {"make": code("return 1", produces="x")}
    for day in DAYS:
        lab.run(blocks, date=day)
    lab.run(blocks, date=DAYS[0], simulate=True, seed=4)

    def look(**query):
        found = product_map(lab, editor, **query)
        days = [found[key] and int(found[key][-2:]) for key in ("previous_date", "date", "next_date")]
        return days, found["source"], found["results"][0]["available"]

    assert look() == ([3, 7, None], "live", True)
    assert look(date="2027-03-02") == ([1, 2, 3], "live", False)
    assert look(source="simulated") == ([None, 1, None], "simulated", True)
    assert look(source="simulated", seed=5, date="2027-03-01") == ([None, 1, None], "simulated", False)


def test_the_maps_queries_do_not_grow_with_its_products(lab, editor):
    def queries(count):
        each = {"for_each": list(range(count))}
        lab.run({"make": code("return 1", produces="p{{ each }}", **each)}, name="A")
        lab.run({"use": code("return 1", requires="p{{ each }}", **each)}, name="B")
        with CaptureQueriesContext(connection) as captured:
            assert product_map(lab, editor, available=True)["count"] == count
        return len(captured)

    assert queries(2) == queries(30)
