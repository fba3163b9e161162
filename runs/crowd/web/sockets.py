"""Telling a study's page that it has changed. Arrivals and screening are no run's events, so any commit is a hint."""

from typing import Any

from channels.db import database_sync_to_async

from runs import clock
from runs.crowd.models import Study
from runs.crowd.participation.studies import current_setup
from runs.live.consumers import Watcher
from runs.live.tail import ANY_COMMIT
from runs.sql import query
from workflows.access import within_projects_of

_JOBS = "SELECT id FROM crowd_job WHERE study_id = study.id"
_PULSE = f"""
SELECT visits, revision,
  (SELECT COUNT(*) || ' ' || MAX(entry.id) || ' ' || SUM(LENGTH(status)) || ' ' || SUM(LENGTH(code)) || ' '
     || COUNT(*) FILTER (WHERE holds_until > %s) || ' ' || COUNT(*) FILTER (WHERE is_blocked)
   FROM crowd_participation entry JOIN crowd_participant person ON person.id = participant_id
   WHERE study_id = study.id),
  (SELECT SUM(pages) || ' ' || SUM(LENGTH(stage)) || ' ' || SUM(LENGTH(excluded_for))
   FROM crowd_enrolment WHERE job_id IN ({_JOBS})),
  (SELECT COUNT(*) || ' ' || MAX(id) FROM crowd_page WHERE job_id IN ({_JOBS}) AND state = 'open' AND expires_at > %s),
  (SELECT SUM(collected + reused) || ' ' || SUM(excluded) || ' ' || SUM(CASE WHEN is_open THEN %s ELSE 0 END)
   FROM crowd_order WHERE job_id IN ({_JOBS})),
  (SELECT SUM(LENGTH(credit)) || ' ' || SUM(tries) || ' ' || SUM(LENGTH(outcome)) || ' ' || COUNT(due_at)
   FROM crowd_recruit WHERE study_id = study.id)
FROM crowd_study study WHERE id = %s
"""
AGEING_SECONDS = 60  # time left grows while nobody answers


def pulse(study_id: int) -> Any:
    """Differs whenever the study's pages would, and costs far less than drawing them."""
    now = clock.now()
    found = query(_PULSE, now, now, int(now // AGEING_SECONDS), study_id)
    return found and (found, current_setup(study_id).rules.is_in_window(now))


class StudyConsumer(Watcher):
    """`/ws/studies/ID/` sends `[{"study": ID}]` at first, and then at most once a second if the study has changed."""

    _pulse: Any = None

    async def connect(self) -> None:
        self.study_id = self.scope["url_route"]["kwargs"]["study_id"]
        await self.start_watching(ANY_COMMIT)

    def admits(self, user: Any) -> bool:
        studies = Study.objects.filter(pk=self.study_id)
        return bool(user.is_active) and within_projects_of(user, studies, "workflow__project_id").exists()

    async def catch_up(self) -> int:
        await self.forward([])
        return 0

    async def forward(self, news: list[Any]) -> None:
        before, self._pulse = self._pulse, await database_sync_to_async(pulse)(self.study_id)
        if self._pulse != before:
            await self.send(f'[{{"study": {self.study_id}}}]')
