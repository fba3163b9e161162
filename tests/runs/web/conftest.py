import pytest
from django.test import Client

from workflows.models import Role


@pytest.fixture
def member(lab, django_user_model):
    def sign_in(name, role=None):
        user = django_user_model.objects.create(username=name)
        if role:
            lab.project.memberships.create(user=user, role=role)
        client = Client()
        client.force_login(user)
        return client

    return sign_in


@pytest.fixture
def editor(member):
    return member("edith", Role.EDITOR)
