"""What no worker can do for itself: requeue work whose process is gone, and ring timers."""

from collections import defaultdict
from contextlib import suppress

from runs import clock
from runs.engine import queues, store
from runs.engine.calls import call_workers, post
from runs.engine.clusters import end_if_frozen, own_pid_space, process_is_alive
from runs.engine.states import State
from runs.models import Cluster


def sweep() -> None:
    requeue_lost_steps()
    ring_timers()
    if turn := queues.next_turn():
        call_workers(turn.queue)


def requeue_lost_steps(*, own_workers_were_stopped: bool = False) -> None:
    """A step is blamed only where its worker alone died or fell silent, not where the whole server went."""
    running = store.running_steps()
    if not running:
        return
    nearby = set(Cluster.objects.filter(pid_space=own_pid_space()).values_list("pk", flat=True))
    # No later than our last beat, since only the next can tell that the clock has jumped ahead.
    beats = Cluster.objects.filter(pk=post.cluster_id).values_list("seen_at", flat=True)
    now = min([clock.moment(), *beats]).timestamp()
    for run_id, number, fence, worker, lease_end in running:
        cluster_id, pid = map(int, worker.split(":"))
        own = cluster_id == post.cluster_id
        died = (own or cluster_id in nearby) and not process_is_alive(pid)
        stopped = own and own_workers_were_stopped
        if not (died or stopped or lease_end < now):
            continue
        with suppress(store.RunIsGone), store.changing(run_id) as (machine, steps):
            step = steps[number]
            if (step.state, step.fence, step.due_at) == (State.RUNNING, fence, lease_end):
                if own and not died:
                    end_if_frozen(pid)
                machine.lose(number, blamed=own and not stopped)


def ring_timers() -> None:
    due = defaultdict(list)
    for run_id, number in store.due_steps(clock.now()):
        due[run_id].append(number)
    for run_id, numbers in due.items():
        with suppress(store.RunIsGone), store.changing(run_id) as (machine, steps):
            steps.load(numbers)
            for step in [steps[number] for number in numbers]:
                if step.state == State.WAITING and step.due_at is not None and step.due_at <= machine.now:
                    machine.ring(step.number)


def busy_workers() -> int:
    return len({worker for *_, worker, _ in store.running_steps() if worker.startswith(f"{post.cluster_id}:")})
