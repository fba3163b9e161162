"""What platforms do in the background, whatever has become of their runs. It is an errand of the supervisor."""

from runs.connections.holds import effects_are_held
from runs.crowd.jobs import wanted
from runs.crowd.platforms.registry import built_in_platforms, platforms
from runs.crowd.recruiting import hiring, settling
from runs.stopping import is_stopping


def has_work() -> bool:
    is_due = hiring.stops_due().exists() or settling.due().exists() or wanted.unfinished().exists()
    return (is_due or any(platform.has_work() for platform in built_in_platforms().values())) and not effects_are_held()


def work() -> None:
    """One round. A platform that fails does not keep the others from theirs."""
    while _may_go_on() and (hiring.stop_next() or settling.settle_next()):
        pass
    for order in wanted.unfinished():
        wanted.finish_recount(order)
    faults = []
    for platform in built_in_platforms().values():
        try:
            if _may_go_on() and platform.has_work():
                platform.tend()
        except Exception as error:
            faults.append(error)
    if faults:
        raise ExceptionGroup("Tending platforms failed.", faults)


def _may_go_on() -> bool:
    return not (is_stopping() or effects_are_held())


def reconcile() -> list[str]:
    """Call this while effects are held, before releasing them. Gives what a person should know."""
    return [*settling.doubt_unsettled(), *(note for each in platforms().values() for note in each.reconcile())]
