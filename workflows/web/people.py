"""A project's people, and the page that an invitation's link opens."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.core.paginator import Paginator
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from workflows import members
from workflows.access import is_trusted, role_in, sign_on_name
from workflows.errors import Refusal
from workflows.models import Project, Role
from workflows.web.project_pages import project_page

ROLE_RIGHTS = {
    Role.VIEWER: "read items, workflows, runs and answers",
    Role.EDITOR: "change items and workflows, and start and cancel runs",
    Role.OWNER: "do everything, and manage the project and its people",
}


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)), initial=Role.EDITOR)


class InvitationForm(RoleForm):
    note = forms.CharField(label="For", max_length=200, required=False, help_text="Optional. Only owners see this.")
    days = forms.IntegerField(
        label="Days until it expires", min_value=1, max_value=members.MAX_DAYS, initial=members.DEFAULT_DAYS
    )


def invitation_url(request: HttpRequest, key: str) -> str:
    path = reverse("invitation", args=[key])
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


@never_cache
@project_page(write=Role.OWNER)
def people(request: HttpRequest, project: Project) -> HttpResponse:
    form, link = InvitationForm(request.POST if request.method == "POST" else None, label_suffix=""), None
    if form.is_valid():
        # Shown in this response, since a redirect would have to keep the secret in a session or a cookie.
        _, key = members.invite(project_id=project.pk, by=request.user, **form.cleaned_data)
        form, link = InvitationForm(label_suffix=""), invitation_url(request, key)
    memberships = project.memberships.select_related("user").order_by("-role", "user__username")
    invitations = members.open_invitations().filter(project=project)
    context = {
        "page_obj": Paginator(memberships, 100).get_page(request.GET.get("page")),
        "invitations": invitations,
        "rights": ROLE_RIGHTS.items(),
        "form": form,
        "link": link,
        "is_local": not settings.PUBLIC_URL,
        "makes_accounts": is_trusted(request.user),
    }
    return TemplateResponse(request, "people/people.html", context)


@require_POST
@project_page(write=Role.OWNER)
def change_role(request: HttpRequest, project: Project, membership_id: int) -> HttpResponse:
    membership, form = get_object_or_404(project.memberships, pk=membership_id), RoleForm(request.POST)
    try:
        if not form.is_valid():
            raise Refusal("Choose viewer, editor or owner.")
        members.change_role(membership=membership, role=form.cleaned_data["role"], by=request.user)
        messages.success(request, f"{membership.user} now has the {membership.get_role_display().lower()} role.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("people", project.pk)


@require_POST
@project_page(write=Role.VIEWER)
def remove_member(request: HttpRequest, project: Project, membership_id: int) -> HttpResponse:
    membership = get_object_or_404(project.memberships, pk=membership_id)
    try:
        members.remove_member(membership=membership, by=request.user)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("people", project.pk)
    if membership.user == request.user:
        messages.success(request, f"You have left “{project}”.")
        return redirect("/")
    messages.success(request, f"{membership.user} is no longer a member.")
    return redirect("people", project.pk)


@require_POST
@project_page(write=Role.OWNER)
def revoke_invitation(request: HttpRequest, project: Project, invitation_id: int) -> HttpResponse:
    try:
        members.revoke_invitation(invitation=get_object_or_404(project.invitations, pk=invitation_id), by=request.user)
        messages.success(request, "That link no longer works.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("people", project.pk)


@login_not_required
@never_cache
@sensitive_post_parameters()
def invitation(request: HttpRequest, key: str) -> HttpResponse:
    """Opening it changes nothing, because mail and chat programs fetch links to preview them."""
    posted, is_new = request.method == "POST", not request.user.is_authenticated
    form: UserCreationForm[Any] = UserCreationForm(request.POST if posted and is_new else None, label_suffix="")
    try:
        found = members.find_invitation(key)
        if posted and (not is_new or form.is_valid()):
            membership = members.accept_invitation(key=key, user=form.save(commit=False) if is_new else request.user)
            if is_new:
                login(request, membership.user)
            messages.success(request, f"You have the {membership.get_role_display().lower()} role in this project.")
            return redirect(found.project)
    except members.DeadInvitation:
        return TemplateResponse(request, "people/dead_invitation.html", status=410)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    except IntegrityError:
        form.add_error("username", "That username has just been taken. Choose another.")
    context = {
        "invitation": found,
        "rights": ROLE_RIGHTS[Role(found.role)],
        "makes_accounts": is_trusted(found.invited_by),
        "sign_on": sign_on_name(),
        "adds_nothing": (role_in(found.project_id, request.user) or 0) >= found.role,
        "form": form,
    }
    return TemplateResponse(request, "people/invitation.html", context)
