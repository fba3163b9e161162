"""A member's inbox and settings, and a project's destinations."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST

from runs.notifications import destinations, telling
from runs.notifications.models import Delivery, Destination, Kind, usual_kinds
from runs.notifications.templatetags.inbox import unread_count
from workflows.errors import Refusal
from workflows.models import Project, Role
from workflows.web.project_pages import project_page

owners_page = project_page(read=Role.OWNER, write=Role.OWNER)


def kinds_field(label: str) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label=label, choices=Kind.choices, required=False, widget=forms.CheckboxSelectMultiple, initial=usual_kinds
    )


class PreferenceForm(forms.Form):
    address = forms.EmailField(
        label="E-mail address", max_length=254, required=False, help_text="Leave it empty to get no e-mail."
    )
    inbox_kinds = kinds_field("In the inbox")
    email_kinds = kinds_field("By e-mail")


class DestinationForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Such as the channel's name.")
    url = forms.CharField(
        label="URL",
        max_length=destinations.MAX_URL,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),  # which never sends its value back
        help_text="A Slack, Discord or Teams webhook, an Apprise URL, or jsons://host/path for a webhook of your own. "
        "It is stored encrypted and not shown again.",
    )
    kinds = kinds_field("Tell it when")
    allow_private = forms.BooleanField(label="Let it reach this server's private networks", required=False)

    def __init__(self, request: HttpRequest, destination: Destination) -> None:
        initial = {name: getattr(destination, name) for name in ("name", "kinds", "allow_private")}
        super().__init__(request.POST if request.method == "POST" else None, initial=initial, label_suffix="")
        if destination.pk:
            self.fields["url"].required = False
            self.fields["url"].help_text = "Leave it empty to keep the stored one."
        if not request.user.is_superuser:
            del self.fields["allow_private"]


def inbox(request: HttpRequest) -> HttpResponse:
    entries, only_unread = telling.inbox_of(request.user), "unread" in request.GET
    if request.method == "POST":
        if (newest := request.POST.get("up_to", "")[:18]).isdecimal():
            telling.mark_read(user=request.user, up_to=int(newest))
        return redirect("inbox")
    listed = (entries.filter(is_read=False) if only_unread else entries).select_related("notification")
    context = {
        "page_obj": Paginator(listed, 50).get_page(request.GET.get("page")),
        "newest_unread": entries.filter(is_read=False).first(),
        "only_unread": only_unread,
    }
    return TemplateResponse(request, "notifications/inbox.html", context)


@require_GET
def unread(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"text": unread_count(request.user)})


@require_POST
def open_entry(request: HttpRequest, entry_id: int) -> HttpResponse:
    entry = get_object_or_404(telling.inbox_of(request.user), pk=entry_id)
    entry.is_read = True
    entry.save(update_fields=["is_read"])
    return redirect(entry.notification.path)


def preferences(request: HttpRequest) -> HttpResponse:
    initial = forms.model_to_dict(telling.preference_of(request.user))
    form = PreferenceForm(request.POST if request.method == "POST" else None, initial=initial, label_suffix="")
    if form.is_valid():
        telling.set_preference(user=request.user, **form.cleaned_data)
        if "test" in request.POST:
            _test(request, lambda: telling.send_test_email(user=request.user))
        else:
            messages.success(request, "Saved.")
        return redirect("inbox-settings")
    context = {
        "form": form,
        "rows": zip(form["inbox_kinds"], form["email_kinds"], strict=True),
        "sends_mail": bool(settings.SMTP_URL),
        "page_obj": _deliveries(request, telling.emails_to(request.user)),
    }
    return TemplateResponse(request, "notifications/preferences.html", context)


@owners_page
def destination_list(request: HttpRequest, project: Project) -> HttpResponse:
    context = {"destinations": destinations.with_last_state(project.destinations.all())}
    return TemplateResponse(request, "notifications/destinations.html", context)


@sensitive_post_parameters("url")
@owners_page
def destination_page(request: HttpRequest, project: Project, destination_id: int | None = None) -> HttpResponse:
    is_new = destination_id is None
    destination = Destination(project=project) if is_new else get_object_or_404(project.destinations, pk=destination_id)
    form = DestinationForm(request, destination)
    if form.is_valid():
        try:
            destinations.save_destination(destination, by=request.user, **form.cleaned_data)
        except Refusal as refusal:
            form.add_error("url", str(refusal))
        else:
            messages.success(request, "Saved. Send a test to see that it arrives.")
            return redirect(destination)
    page = None if is_new else _deliveries(request, destination.deliveries.all())
    context = {"destination": destination, "form": form, "page_obj": page}
    return TemplateResponse(request, "notifications/destination.html", context)


@require_POST
@owners_page
def test_destination(request: HttpRequest, project: Project, destination_id: int) -> HttpResponse:
    destination = get_object_or_404(project.destinations, pk=destination_id)
    _test(request, lambda: telling.send_test_to(destination))
    return redirect(destination)


@require_POST
@owners_page
def delete_destination(request: HttpRequest, project: Project, destination_id: int) -> HttpResponse:
    destination = get_object_or_404(project.destinations, pk=destination_id)
    destinations.delete_destination(destination, by=request.user)
    messages.success(request, f"Removed “{destination}”.")
    return redirect("destinations", project.pk)


def _test(request: HttpRequest, send: Callable[[], Delivery]) -> None:
    try:
        send()
        messages.success(request, "A test is on its way. Its outcome appears among the deliveries.")
    except Refusal as refusal:
        messages.error(request, str(refusal))


def _deliveries(request: HttpRequest, deliveries: QuerySet[Delivery]) -> Any:
    return Paginator(deliveries.select_related("notification"), 15).get_page(request.GET.get("page"))
