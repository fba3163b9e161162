from django import template

from runs.connections.models import Hold

register = template.Library()


@register.simple_tag
def hold_notice() -> str:
    """Empty where outside effects are not held."""
    if not (hold := Hold.objects.order_by("pk").last()):
        return ""
    return (
        f"{hold.reason} Nothing is published, paid, sent or scheduled until an administrator runs"
        " “crowdhub hold --release”."
    )
