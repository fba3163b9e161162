from runs.crowd.platforms.base import Platform
from runs.crowd.platforms.registry import register_platform


@register_platform
class Link(Platform):
    """Anyone who has the study's link, or a personal one."""

    name = "link"
    title = "A link"
