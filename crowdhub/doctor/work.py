"""Checks of what runs need: secrets, workers, Redis, the clock, sandboxes and plug-ins."""

import time
from collections.abc import Callable
from functools import partial

from django.conf import settings

from crowdhub.agreement import FINGERPRINT
from crowdhub.doctor.findings import Findings, error, ok, skipped, some, warning
from crowdhub.home import SHORTEST_KEY
from crowdhub.supervisor import MOST_SKEW_SECONDS
from crowdhub.telemetry.gauges import steps_by_queue, undecided_payments
from runs import clock
from runs.connections.errors import NotAllowed
from runs.connections.models import Connection, Hold
from runs.connections.secrets import secret_of
from runs.engine.clusters import live_clusters
from runs.engine.queues import queue_limits
from runs.engine.states import State
from runs.models import Run
from runs.notifications.destinations import url_of
from runs.notifications.messages import Undeliverable
from runs.notifications.models import Destination
from workflows.blocks.base import Context
from workflows.blocks.registry import block_types
from workflows.keys import key_fingerprint
from workflows.models import Setting
from workflows.plugins.catalogue import entries

SANDBOX_SECONDS = 20
OLD_KEY = "Put the installation's own key back, as secret_key in the home or as CROWDHUB_SECRET_KEY."


def key() -> Findings:
    if Setting.objects.filter(name=FINGERPRINT).exclude(value=key_fingerprint()).exists():
        remedy = f"{OLD_KEY} If it is lost for good, run `crowdhub adopt-key`."
        yield error("This machine's secret key is not the one that the database is used with.", remedy)
    elif len(settings.SECRET_KEY) < SHORTEST_KEY:
        yield error(f"The secret key has under {SHORTEST_KEY} characters, so its file may be cut short.", OLD_KEY)
    else:
        yield ok("It is long enough, and the database knows no other.")


def secrets() -> Findings:
    stored = [(each.name, partial(secret_of, each)) for each in Connection.objects.exclude(sealed_secret="")]
    stored += [(each.name, partial(url_of, each)) for each in Destination.objects.all()]
    if shut := [name for name, read in stored if not _opens(read)]:
        yield error(f"The secrets of {some(shut)} were stored under another key.", f"{OLD_KEY} Or enter them again.")
    else:
        yield ok(f"All {len(stored):,} can be read." if stored else "None is stored.")


def _opens(read: Callable[[], str]) -> bool:
    try:
        read()
    except (NotAllowed, Undeliverable):
        return False
    return True


def redis() -> Findings:
    if not settings.REDIS_URL:
        yield skipped("REDIS_URL is not set, so the database calls the workers.")
        return
    from redis import RedisError

    from runs.engine.redis_broker import Broker

    try:
        Broker.get_connection().ping()
    except RedisError as fault:
        remedy = "Check REDIS_URL, and that Redis runs. Meanwhile work goes on, more slowly."
        yield error(f"Redis does not answer: {fault}", remedy)
    else:
        yield ok("It answers.")


def workers() -> Findings:
    if serving := [each for each in live_clusters() if each.only_runs is None and each.queues]:
        yield ok(f"{sum(each.workers for each in serving):,}, on {some(sorted({each.host for each in serving}))}.")
        return
    remedy = "Start `crowdhub serve`."
    if settings.PUBLIC_URL:
        yield error("No server is running.", remedy)
    else:
        yield warning("No server is running, so schedules, task pages and detached runs stand still.", remedy)


def queues() -> Findings:
    ready, served = steps_by_queue(State.READY), {queue for each in live_clusters() for queue in each.queues}
    unserved = sorted(ready.keys() - served)
    paused = sorted(queue for queue, limit in queue_limits().items() if not limit and queue in ready)
    if unserved:
        yield error(f"Steps wait in {some(unserved)}, which no worker serves.", "Start `crowdhub worker --queue NAME`.")
    if paused:
        yield warning(f"Steps wait in {some(paused)}, whose limit is 0.", "Raise or clear it on the Workers page.")
    if not (unserved or paused):
        yield ok("No step waits for a queue that lacks workers or is paused.")


def clocks() -> Findings:
    remedy = "Keep every machine in time with NTP: timedatectl set-ntp true"
    latest = Run.objects.values_list("started_at", flat=True).first()
    if abs(skew := clock.now() - time.time()) > MOST_SKEW_SECONDS:
        yield error(f"This machine's clock is {-skew:+.0f} s from the database's.", remedy)
    elif latest and (ahead := latest.timestamp() - clock.now()) > MOST_SKEW_SECONDS:
        yield warning(f"The latest run began {ahead:,.0f} s from now, so the clock has gone back.", remedy)
    else:
        yield ok("This machine's agrees with the database.")


def sandboxes() -> Findings:
    for language in ("python", "javascript"):
        try:
            block = block_types()["lambda"].build({"language": language, "code": "return 1"})
            block.run(Context({}, timeout=SANDBOX_SECONDS))
        except Exception as fault:
            remedy = "Install CrowdHub again, and let its user start processes."
            yield error(f"A {language} lambda fails: {type(fault).__name__}: {fault}", remedy)
        else:
            yield ok(f"A {language} lambda runs.")


def plugins() -> Findings:
    broken = [each for each in entries() if each.is_on and each.error]
    for each in broken:
        yield error(f"“{each.name}”: {each.error}", "Mend it, or switch it off under Admin, Block types.")
    if not broken:
        yield ok("Every block type that is switched on loads.")


def effects() -> Findings:
    if hold := Hold.objects.order_by("pk").first():
        remedy = "Once the records agree with the platforms', run `crowdhub hold --release`."
        yield warning(f"Nothing has been published or paid since {hold.created_at:%Y-%m-%d}: {hold.reason}", remedy)
    if count := undecided_payments():
        yield warning(f"Credits and bonuses that need a decision: {count:,}.", "An owner decides on the study's page.")
    if not (hold or count):
        yield ok("None is held, and no payment is in doubt.")
