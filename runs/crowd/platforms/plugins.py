"""Platforms that an administrator installs. They are found and reloaded as block types are: see docs/platforms.md."""

import json
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

from runs.connections.errors import Unanswered
from runs.crowd.platforms.base import Platform, TurnedAway
from workflows.blocks.base import Parameters
from workflows.errors import BlockError, Refusal
from workflows.plugins.guard import FAULTS, explain
from workflows.plugins.libraries import NAME, Library, Unfit, installed_stamp, libraries
from workflows.plugins.printing import printing_to

# Not `settle`: where that fails in an unforeseen way, nobody knows whether it happened.
GUARDED = (
    *("__init__", "design", "votes", "check", "check_live", "price", "publish", "follow", "stop"),
    *("entry_link", "identify", "verify", "has_work_for", "ending"),
)

_lock = threading.RLock()
_loaded: dict[str, tuple[object, type[Platform] | str]] = {}  # each with its stamp; text is why it failed


def installed() -> list[Library]:
    found = libraries("plugins/platforms", "crowdhub.platforms", Platform)
    return [each for each in found if NAME.fullmatch(each.name)]


def load(name: str) -> type[Platform] | None:
    """Raises BlockError for one that is broken or switched off."""
    if not (found := [each for each in installed() if each.name == name]):
        return None
    library, *rivals = found
    lead = f"The platform “{name}” ({library.title}) cannot be loaded."
    if rivals:
        raise BlockError(f"{lead} {rivals[0].title} has the same name. Remove one.", param="platform")
    with _lock:
        stamp = library.stamp(), installed_stamp()
        if name not in _loaded or _loaded[name][0] != stamp:
            try:
                _loaded[name] = stamp, _guard(library)
            except FAULTS as error:
                _loaded[name] = stamp, str(explain(error, library, lead))
        platform = _loaded[name][1]
    if isinstance(platform, str):
        raise BlockError(platform, param="platform")
    return platform


def _guard(library: Library) -> type[Platform]:
    from runs.crowd.params import DoParams

    with printing_to(None):
        plugin, _ = library.load()
    if not (isinstance(plugin, type) and issubclass(plugin, Platform)):
        raise Unfit("Its entry point must name a subclass of Platform, as in package.module:Class.")
    params: Any = plugin.Params
    if not (isinstance(params, type) and issubclass(params, Parameters)):
        raise Unfit("Its `Params` must be a subclass of crowdhub.plugins.Parameters.")
    json.dumps(params.model_json_schema(), allow_nan=False)  # as the editor will
    if taken := params.model_fields.keys() & DoParams.model_fields.keys():
        raise Unfit(f"`do` has a parameter `{taken.pop()}` of its own. Rename the plug-in's.")
    if plugin.overrides("tend"):  # the supervisor would have to import it, to ask `has_work`
        raise Unfit("A plug-in cannot have `tend`. Use `stop` and `settle`, which also run in the background.")
    members = {name: _guarded(getattr(plugin, name), library) for name in GUARDED if plugin.overrides(name)}
    title = getattr(plugin, "title", library.name.replace("_", " ").capitalize())
    described = {"__doc__": plugin.__doc__, "name": library.name, "title": title}
    return type(plugin.__name__, (plugin,), members | described)


def _guarded(method: Callable[..., Any], library: Library) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any, **named: Any) -> Any:
        try:
            with printing_to(None):
                return method(*arguments, **named)
        except (BlockError, Refusal, TurnedAway, Unanswered):
            raise
        except FAULTS as error:
            raise explain(error, library, f"The platform “{library.name}” failed in `{method.__name__}`.") from None

    return call
