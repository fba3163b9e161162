"""Accounts, tokens, members and invitations."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers

from crowdhub.accounts import identities, recovery
from crowdhub.accounts.models import ApiToken, Identity, Throttle
from crowdhub.accounts.tokens import revoke_token
from crowdhub.admin.records import Audited, RecordAdmin
from workflows import members
from workflows.models import Invitation, Membership, Role

admin.site.unregister([User, Group])


@admin.register(User)
class UserAdmin(Audited, auth_admin.UserAdmin):
    """For superusers alone, since whoever can set a password can enter that person's projects."""

    list_display = ["username", "email", "is_active", "is_staff", "is_superuser", "last_login"]
    list_filter = ["is_active", "is_staff", "is_superuser"]
    filter_horizontal = ()
    actions = ["make_reset_links"]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["is_active", "is_staff", "is_superuser", "last_login", "date_joined"]}),
    ]

    def has_module_permission(self, request: Any, obj: Any = None) -> bool:
        return bool(request.user.is_superuser)

    has_view_permission = has_add_permission = has_change_permission = has_module_permission

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        """Deactivating keeps the record of who saved and started what."""
        return False

    def get_readonly_fields(self, request: Any, obj: Any = None) -> list[str]:
        own_access = ["is_active", "is_staff", "is_superuser"] if obj == request.user else []  # no locking oneself out
        return ["last_login", "date_joined", *own_access]

    @admin.action(description="Make links that reset the selected active users' passwords", permissions=["change"])
    def make_reset_links(self, request: Any, users: Any) -> Any:
        links = [(user.username, recovery.issue_reset_link(user)) for user in users.filter(is_active=True)]
        context = {"title": "Links that reset a password", "links": links, "hours": recovery.HOURS}
        response = render(request, "accounts/reset_links.html", self.admin_site.each_context(request) | context)
        add_never_cache_headers(response)
        return response


@admin.register(Identity)
class IdentityAdmin(RecordAdmin):
    list_display = ["user", "issuer", "subject", "created_at"]
    search_fields = ["user__username", "subject"]
    actions = ["disconnect"]

    @admin.action(description="Disconnect single sign-on from these accounts")
    def disconnect(self, request: Any, rows: Any) -> None:
        self.act_on_each(request, rows, lambda identity: identities.disconnect(identity.user), "Disconnected")


@admin.register(Throttle)
class ThrottleAdmin(RecordAdmin):
    list_display = ["id", "tries", "ends_at"]
    search_fields = ["key"]
    actions = ["lift"]

    @admin.action(description="Lift the selected throttles")
    def lift(self, request: Any, rows: Any) -> None:
        self.act_on_each(request, rows, lambda row: Throttle.objects.filter(pk=row.pk).delete(), "Lifted")


@admin.register(ApiToken)
class ApiTokenAdmin(RecordAdmin):
    list_display = ["name", "user", "ending", "created_at", "last_used_at"]
    list_filter = ["last_used_at", "user__is_active"]
    search_fields = ["name", "user__username", "ending"]
    hidden_fields = ("key_hash", "last_network")
    actions = ["revoke"]

    @admin.action(description="Revoke the selected tokens")
    def revoke(self, request: Any, tokens: Any) -> None:
        self.act_on_each(request, tokens, revoke_token, "Revoked")


def _give_role(role: Role) -> Any:
    def give(model_admin: RecordAdmin, request: Any, memberships: Any) -> None:
        def change(membership: Membership) -> None:
            members.change_role(membership=membership, role=role, by=request.user)

        model_admin.act_on_each(request, memberships, change, f"Made {role.label.lower()}")

    give.__name__ = f"make_{role.name.lower()}"
    return admin.action(description=f"Make the selected members {role.label.lower()}s")(give)


@admin.register(Membership)
class MembershipAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["user", "project", "role"]
    list_filter = ["role"]
    search_fields = ["user__username", "project__name"]
    autocomplete_fields = ["project", "user"]
    actions = [*map(_give_role, Role), "remove"]

    def has_add_permission(self, request: Any) -> bool:
        return bool(request.user.is_superuser)

    def get_fields(self, request: Any, obj: Any = None) -> Any:
        return ["project", "user", "role"]

    def get_readonly_fields(self, request: Any, obj: Any = None) -> list[str]:
        return self.get_fields(request) if obj else []

    @admin.action(description="Remove the selected members")
    def remove(self, request: Any, memberships: Any) -> None:
        self.act_on_each(
            request, memberships, lambda row: members.remove_member(membership=row, by=request.user), "Removed"
        )


class InvitationStateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: Any, model_admin: Any) -> Any:
        return members.InvitationState.choices

    def queryset(self, request: Any, queryset: Any) -> Any:
        return members.with_state(queryset).filter(state=self.value()) if self.value() else queryset


@admin.register(Invitation)
class InvitationAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["id", "project", "role", "note", "invited_by", "expires_at", "accepted_by", "revoked_at"]
    list_filter = [InvitationStateFilter, "role"]
    search_fields = ["note", "project__name", "invited_by__username"]
    hidden_fields = ("key_hash",)
    actions = ["revoke"]

    def get_queryset(self, request: Any) -> Any:
        return members.for_owner(super().get_queryset(request), request.user)

    @admin.action(description="Revoke the selected invitations")
    def revoke(self, request: Any, invitations: Any) -> None:
        self.act_on_each(
            request, invitations, lambda row: members.revoke_invitation(invitation=row, by=request.user), "Revoked"
        )
