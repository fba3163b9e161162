"""The design system's small parts. Icon and badge give the same markup as their namesakes in static/src/shared/."""

from datetime import UTC, datetime

from django import template
from django.utils.html import format_html

register = template.Library()


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<span class="icon icon-{}"></span>', name)


@register.simple_tag
def block_icon(block_type: str) -> str:
    return format_html('<span class="icon icon-block" data-type="{}"></span>', block_type)


@register.simple_tag
def state_badge(state: str) -> str:
    word = state.replace("_", " ").capitalize()
    return format_html('<span class="badge" data-state="{}">{}{}</span>', state, icon(f"state-{state}"), word)


@register.simple_tag
def local_time(moment: datetime | None) -> str:
    """A time in UTC, which the browser rewrites in the viewer's zone."""
    if not moment:
        return "—"
    moment = moment.astimezone(UTC)
    return format_html(
        '<time datetime="{}">{}</time>', moment.isoformat(timespec="seconds"), f"{moment:%Y-%m-%d %H:%M} UTC"
    )
