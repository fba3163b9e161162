import pytest
from django.contrib.auth.models import User

from tests.installation import PASSWORD


@pytest.fixture
def ada(db):
    return User.objects.create_user("ada", "ada@lab.example", PASSWORD)
