import csv
import io

import pytest
from django.contrib.auth.models import User
from django.test import Client

from crowdhub.accounts.tokens import create_token
from runs.crowd.models import Participant, Study
from runs.models import CacheEntry
from tests.crowdhub.test_admin import act, fill
from tests.lab import code
from tests.runs.crowd.people import Person
from workflows import audit, projects
from workflows.models import AuditEntry, Project, Role
from workflows.web import audit_log


def test_pages_the_api_and_the_admin_say_who_did_what_and_name_no_participant(lab, client, admin_client):
    project = fill(lab, "Birds")
    owner, (live, rehearsal) = project.memberships.get().user, project.runs.all()
    study, open_study = Study.objects.order_by("pk")
    Person(open_study.link).start()
    person = Participant.objects.get(source="live")
    key = create_token(user=owner, name="Script")[1]
    script, before = Client(headers={"Authorization": f"Bearer {key}"}), AuditEntry.objects.first().pk
    client.force_login(owner)

    link = client.post(f"/projects/{project.pk}/people/", {"role": Role.VIEWER, "days": 1}).context["link"]
    script.post(f"/api/runs/{rehearsal.pk}/retry/")
    script.post(f"/api/runs/{live.pk}/retry/")  # refused
    script.get(f"/api/studies/{study.pk}/answers/download/")
    script.post(f"/api/studies/{open_study.pk}/participants/{person.pk}/block/")
    client.post(f"/api/projects/{project.pk}/media/delete/", {"all": True})  # refused
    act(admin_client, "cancel", live)
    client.post(f"/api/cache-entries/{CacheEntry.objects.exclude(key='').first().pk}/clear/")

    entries = AuditEntry.objects.filter(pk__gt=before, project=project).order_by("pk")
    assert [(each.actor, each.via, each.kind, each.what.split()[0]) for each in entries] == [
        ("Birds owner", "page", "changed", "Made"),
        ("Birds owner", "api", "launched", "Retried"),
        ("Birds owner", "api", "exported", "Downloaded"),
        ("Birds owner", "api", "changed", "Blocked"),
        ("admin", "admin", "changed", "Cancelled"),
        ("Birds owner", "page", "changed", "POST"),
    ]
    everything = str(list(AuditEntry.objects.values()))
    assert [
        secret for secret in (key, link.split("/")[-2], person.name, open_study.token) if secret in everything
    ] == []


def test_the_command_line_is_recorded(installation):
    file = installation.write("flow.json", {"name": "Birds", "blocks": {"a": code("return 1")}})
    installation.report("run", file, "--simulate")
    assert installation.sql("SELECT via, kind, what FROM workflows_auditentry WHERE actor <> '' ORDER BY id") == [
        ("command", "changed", "Saved version 1 of “Birds”"),
        ("command", "launched", "Started run 1 of “Birds” (simulated)"),
    ]


def test_entries_cannot_be_changed_and_outlive_their_project(transactional_db, admin_client, admin_user):
    project = projects.create_project(name="Birds", owner=admin_user)
    entry = AuditEntry.objects.get(project=project)
    for change in entry.save, entry.delete, AuditEntry.objects.all().delete, AuditEntry.objects.update:
        with pytest.raises(TypeError, match="only ever added to"):
            change()
    projects.delete_project(project=project, typed_name="Birds")
    assert "Deleted the project “Birds”" in admin_client.get("/admin/workflows/auditentry/").text
    assert admin_client.get(f"/admin/workflows/auditentry/{entry.pk}/change/").status_code == 200


def test_only_owners_read_filter_and_download_a_projects_log(ada, client, monkeypatch):
    monkeypatch.setattr(audit_log, "ROWS_PER_QUERY", 2)
    owned, edited = (Project.objects.create(name=name) for name in "AB")
    owned.memberships.create(user=ada, role=Role.OWNER)
    edited.memberships.create(user=ada, role=Role.EDITOR)
    odd = User.objects.create_user("=SUM(A1)")
    for project in owned, edited:
        for kind in "paid", "launched", "paid", "paid":
            audit.record(project.pk, kind, f"<b>{kind} in {project}", by=odd)
    client.force_login(ada)

    assert client.get("/api/audit-log/").json()["count"] == 4
    assert client.get(f"/projects/{owned.pk}/audit-log/?kind=paid").text.count("&lt;b&gt;") == 3
    text = client.get("/api/audit-log/download/?kind=paid").getvalue().decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["what"] for row in rows] == ["<b>paid in A"] * 3
    assert not rows[0]["actor"].startswith("=")
    assert AuditEntry.objects.first().what == "Downloaded the audit log"
