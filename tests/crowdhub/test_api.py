import re
from pathlib import Path

import yaml
from django.core.management import call_command

HOW_TO = Path(__file__).parents[2] / "docs" / "api.md"


def test_the_openapi_document_is_valid_and_is_served_in_each_format(tmp_path, admin_client):
    call_command("spectacular", validate=True, fail_on_warn=True, file=str(file := tmp_path / "schema.yaml"))
    assert admin_client.get("/api/schema/").content == file.read_bytes()
    assert admin_client.get("/api/schema/?format=json").json() == yaml.load(file.read_bytes(), yaml.CSafeLoader)


def test_the_document_and_reference_are_for_signed_in_users(client, admin_client):
    assert (client.get("/api/schema/").status_code, client.get("/api/docs/").status_code) == (401, 302)
    schema = admin_client.get("/api/schema/?format=json").json()
    assert schema["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    summaries = [operation["summary"] for operations in schema["paths"].values() for operation in operations.values()]
    assert sorted(summaries) == sorted(set(summaries))
    assert not re.search(r'<script(?![^>]* src="/static/)', admin_client.get("/api/docs/").text)


def test_every_documented_route_turns_strangers_away(client, admin_client):
    for path, operations in admin_client.get("/api/schema/?format=json").json()["paths"].items():
        for method in operations:
            assert client.generic(method, re.sub(r"{\w+}", "1", path)).status_code == 401, (method, path)


def test_the_how_to_goes_from_a_token_to_labels(site, monkeypatch):
    token = site.python(
        "from django.contrib.auth.models import User\nfrom crowdhub.accounts.tokens import create_token\n"
        "print(create_token(user=User.objects.create_user('researcher'), name='Notebook')[1])"
    )
    for name, value in {"CROWDHUB_TOKEN": token, "CROWDHUB_URL": site.url, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    notebook = {}
    for cell in re.findall(r"```python\n(.*?)```", HOW_TO.read_text(), re.S):
        exec(cell, notebook)
    notebook["hub"].close()
    assert len(notebook["answers"]) == 15
    assert sorted(notebook["labels"]["item"]) == ["001", "002", "003"]
    assert set(notebook["labels"]["label"]) <= {"pleased", "displeased"}
