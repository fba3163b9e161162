"""Importing less than libraries would, since every command and every process of a server pays for it."""

import sys
from importlib import import_module

# Each of these modules imports whichever of its extras is installed, for features that CrowdHub does not use.
UNUSED_EXTRAS = {
    "django_q.conf": ["prometheus_client"],
    "rest_framework.compat": ["django.contrib.postgres", "markdown", "pygments", "requests", "yaml"],
}


def import_without_extras() -> None:
    """The extras look absent only meanwhile, so whatever needs one later can import it."""
    for module, extras in UNUSED_EXTRAS.items():
        hidden = [name for name in extras if name not in sys.modules]
        sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
        try:
            import_module(module)
        finally:
            for name in hidden:
                del sys.modules[name]
