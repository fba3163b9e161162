from django.core.files.uploadedfile import SimpleUploadedFile

from runs.models import Run
from tests.lab import crowd_task, texts
from workflows.models import AuditEntry, Role

BLOCKS = {"ask": crowd_task(), "labels": {"type": "aggregate", "after": ["ask"]}}


def test_a_viewer_downloads_a_bundle_and_a_stranger_replays_it(lab, member):
    run = lab.start(BLOCKS, items=texts(3), simulate=True)
    viewer, stranger = member("vera", Role.VIEWER), member("stan")
    assert "has not finished" in viewer.get(f"/runs/{run.pk}/bundle/download/", follow=True).text
    lab.work()
    assert stranger.get(f"/api/runs/{run.pk}/bundle/").status_code == 404
    assert viewer.get(f"/api/runs/{run.pk}/reproduction/").status_code == 400
    content = viewer.get(f"/api/runs/{run.pk}/bundle/").getvalue()
    assert AuditEntry.objects.filter(kind="exported", actor="vera").count() == 1

    cut = stranger.post("/api/bundles/", {"file": SimpleUploadedFile("b.zip", content[:100])})
    assert cut.status_code == 400 and "cut short" in cut.json()["detail"]
    replay = stranger.post("/api/bundles/", {"file": SimpleUploadedFile("b.zip", content)}).json()["id"]
    assert stranger.get(f"/api/runs/{replay}/reproduction/").json()["verdict"] == "running"
    lab.work()
    assert stranger.get(f"/api/runs/{replay}/reproduction/").json()["verdict"] == "identical"
    assert "exactly its recorded output" in stranger.get(f"/runs/{replay}/bundle/").text
    assert stranger.get(f"/api/runs/{replay}/block/?label=ask").status_code == 200
    assert viewer.get(f"/runs/{replay}/bundle/").status_code == 404

    workflow = Run.objects.get(pk=replay).workflow_id
    for asked in ({"source": "bundle"}, {"source": "replayed", "recording_from": replay}):
        assert stranger.post("/api/runs/", {"workflow": workflow, **asked}).status_code == 400
