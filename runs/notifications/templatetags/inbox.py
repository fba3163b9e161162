from typing import Any

from django import template

from runs.notifications.telling import inbox_of

register = template.Library()

MOST_COUNTED = 99


@register.simple_tag
def unread_count(user: Any) -> str:
    """Empty for none."""
    count = inbox_of(user).filter(is_read=False).order_by()[: MOST_COUNTED + 1].count() if user and user.pk else 0
    return f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count or "")
