"""The checks in order. One that others rest on skips them when it fails."""

from collections.abc import Iterator

from crowdhub.doctor import opening
from crowdhub.doctor.findings import Check, Finding, Level, error, skipped

Result = tuple[str, Finding]  # with its check's name


def examine(*, online: bool) -> Iterator[Result]:
    for first in (opening.home, opening.settings):
        yield from (results := run(first))
        if _has_failed(results):
            return
    yield from examine_opened(online=online)


def examine_opened(*, online: bool) -> Iterator[Result]:
    from crowdhub.doctor import serving, storage, work

    for check in (storage.permissions, storage.disk, work.redis, work.sandboxes, serving.pages, serving.deploy):
        yield from run(check)
    for check in (serving.mail, *((serving.mail_online, serving.address_online) if online else ())):
        yield from run(check)
    has_tables = True
    for check in (
        *(storage.database, storage.migrations, storage.integrity, storage.backups, work.key, work.secrets),
        *(work.workers, work.queues, work.clocks, work.plugins, work.effects, serving.administrator, serving.address),
    ):
        yield from (results := run(check) if has_tables else [(check.__name__, skipped("It needs the database."))])
        has_tables &= not (check in (storage.database, storage.migrations) and _has_failed(results))


def run(check: Check) -> list[Result]:
    try:
        findings = list(check())
    except Exception as fault:
        findings = [error(f"The check failed: {type(fault).__name__}: {fault}", "Mend the other findings first.")]
    return [(check.__name__, finding) for finding in findings]


def _has_failed(results: list[Result]) -> bool:
    return any(finding.level == Level.ERROR for _, finding in results)
