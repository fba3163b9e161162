import pytest
from django.contrib.auth.models import User

from tests.receivers import mail_server, web_receiver
from workflows.models import Role


@pytest.fixture
def owner(lab):
    return lab.project.memberships.create(user=User.objects.create_user("ada"), role=Role.OWNER).user


@pytest.fixture
def mailbox(settings):
    with mail_server() as mailbox:
        settings.SMTP_URL = mailbox.url
        yield mailbox


@pytest.fixture
def receiver():
    with web_receiver() as receiver:
        yield receiver
