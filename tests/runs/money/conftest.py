import pytest

from runs.crowd.platforms import registry
from tests.runs.money.shop import Shop
from workflows.models import Role


@pytest.fixture(autouse=True)
def shop(monkeypatch):
    monkeypatch.setitem(registry._built_in, Shop.name, Shop)


@pytest.fixture
def sign_in(lab, client, django_user_model):
    def as_a(role=Role.EDITOR):
        user, _ = django_user_model.objects.get_or_create(username=role.label.lower())
        lab.project.memberships.get_or_create(user=user, role=role)
        client.force_login(user)
        return user

    return as_a
