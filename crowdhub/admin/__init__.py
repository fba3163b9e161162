"""Django admin for every model. See `records.RecordAdmin` for what they all share."""

import django_q.admin  # noqa: F401
from django.apps import apps
from django.contrib import admin

from crowdhub.admin import audit, connections, crowd, exchanges, flow, money, notices, people, projects, prolific, runs  # noqa: F401

# A django-q schedule or resubmitted task calls any Python function. The health page shows the queue instead.
admin.site.unregister(
    [model for model in apps.get_app_config("django_q").get_models() if admin.site.is_registered(model)]
)
