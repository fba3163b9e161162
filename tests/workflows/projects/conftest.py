import io

import pytest
from django.contrib.auth.models import User
from rest_framework.test import APIClient

from workflows.models import Project, Role


@pytest.fixture
def project(db):
    return Project.objects.create(name="Birds")


@pytest.fixture
def member():
    """A signed-in client with a role in the project; None for an outsider."""

    def member(project, role, client_type=APIClient):
        user = User.objects.create_user(f"user{User.objects.count()}")
        if role:
            project.memberships.create(user=user, role=role)
        client = client_type()
        client.force_login(user)
        return client

    return member


@pytest.fixture
def api(project, member):
    return member(project, Role.EDITOR)


@pytest.fixture
def send(api, project):
    """Posts files, given by name, to a route of the project."""

    def send(route, files, **fields):
        streams = [io.BytesIO(data.encode() if isinstance(data, str) else data) for data in files.values()]
        for stream, name in zip(streams, files, strict=True):
            stream.name = name
        return api.post(f"/api/projects/{project.pk}/{route}/", {"file": streams, **fields})

    return send
