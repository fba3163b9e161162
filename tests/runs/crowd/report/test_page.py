"""The report as a page, a download and a command's file, and the gallery's templates in it."""

import re
from base64 import b64decode

import pytest
from django.contrib.auth.models import User
from django.test import Client

from crowdhub.cli import report_command
from runs import reports
from runs.crowd.report import page
from runs.services import RunOptions, start_run
from tests.lab import code, crowd_task, texts
from tests.runs.crowd.report.reading import read, table
from workflows import gallery
from workflows.errors import Refusal
from workflows.models import AuditEntry, Role
from workflows.values import Value
from workflows.versions import save_workflow

MARKUP = '<script src="//x.example">'


def test_the_file_needs_nothing_else_and_keeps_text_as_text(lab, monkeypatch):
    monkeypatch.setattr(page, "MAX_CHARTS", 1)
    task = crowd_task(question=MARKUP, instructions=MARKUP, study={"completion_code": "C0DE", "debrief": "Use C0DE."})
    blocks = {
        "<b>": task,
        "bars": {"type": "chart", "after": ["<b>"], "params": {"x": "label", "title": MARKUP}},
        "more": code("return {'chart': {'mark': 'bar'}}", "bars"),
    }
    run = lab.start(blocks, items=texts(3), simulate=True, name="<i>")
    lab.finish(run)
    client, user = Client(), User.objects.create(username="viewer")
    lab.project.memberships.create(user=user, role=Role.VIEWER)
    client.force_login(user)

    response = client.get(f"/api/runs/{run.pk}/report/", headers={"Accept": "text/html"})
    html = response.content.decode()
    assert response["Content-Disposition"] == f'attachment; filename="run-{run.pk}-simulated-report.html"'
    assert not re.search("<script|<b>|<i>|C0DE|articipant", html)
    assert html.count("&lt;script") == 2
    icon, chart = re.findall(r'(?:src|href)="([^"]*)"', html)
    assert icon == "data:,"
    assert b"&lt;script" in b64decode(chart.removeprefix("data:image/svg+xml;base64,"))
    assert "A report holds 1 charts" in html
    assert AuditEntry.objects.filter(what=f"Exported the report of run {run.pk}").count() == 1


def test_the_command_writes_only_html_files(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(report_command, "open_home", lambda: None)
    run = lab.start({"one": code("return 1")}, name="Zoë")
    lab.finish(run)
    report_command.report(run.pk, tmp_path / "a.html")
    assert "<h1>Zoë</h1>" in (tmp_path / "a.html").read_text("utf-8")
    with pytest.raises(Refusal, match=r"ends in \.html"):
        report_command.report(run.pk, tmp_path / "study.yaml")
    with pytest.raises(Refusal, match="cannot be written"):
        report_command.report(run.pk, tmp_path / "nowhere" / "a.html")


def rehearse(lab, key):
    template = gallery.template(key)
    workflow = save_workflow(project=lab.project, spec=template.spec).workflow
    run = start_run(workflow=workflow, options=RunOptions(items=Value.of(template.items), simulate=True))
    return run, lab.finish(run)["outputs"]


def test_screening_stops_early_and_passes_on_the_included_and_the_unsure(lab):
    run, outputs = rehearse(lab, "screen-papers")
    decisions = list(reports.block_outputs(run, "decisions")["out"].rows())
    assert len(decisions) == 12
    assert 0 < len(outputs["read in full"]) < 12
    assert all(row["label"] == "exclude" for row in decisions if row not in outputs["read in full"])
    saved = 12 * 7 - sum(row["votes"] for row in decisions)
    assert table(read(run), "Answers")["Votes saved by stopping early"] == str(saved) != "0"
    assert outputs["gold accuracy"][0]["value"] > 0.7


def test_two_designs_differ_in_time_and_not_in_accuracy(lab):
    run, outputs = rehearse(lab, "controlled-study")
    assert {row["measure"]: row["significant"] for row in outputs["difference"]} == {"correct": False, "seconds": True}
    report = read(run)
    assert table(report, "Differences")["seconds"][1] == f"{outputs['difference'][1]['difference']:.3f}"
    assert f"{outputs['reliability'][0]['value']:.3f} (nominal" in report.methods
    assert "The 2 p values were adjusted by Holm's method (Holm, 1979)" in report.methods


def test_three_systems_get_a_league_table(lab):
    run, _ = rehearse(lab, "compare-model-outputs")
    scores = table(read(run), "Bradley-Terry")
    assert {name: cells[-1] for name, cells in scores.items()} == {f"system {letter}": "70" for letter in "ABC"}
    assert any(reference.startswith("Bradley") for reference in read(run).references)


def test_find_fix_verify_edits_texts_with_three_separate_crowds(lab):
    run, outputs = rehearse(lab, "find-fix-verify")
    edited = outputs["edited texts"]
    assert len(edited) == 6
    assert [row["edited"] != row["text"] for row in edited] == [bool(row["edits"]) for row in edited] != [False] * 6
    *stages, everybody = map(int, table(read(run), "Flow")["Began"])
    assert sum(stages) == everybody
    assert "stages “find”, “fix” and “verify”" in read(run).methods
