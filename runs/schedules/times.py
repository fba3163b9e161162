"""When a cron expression comes due."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from workflows.errors import Refusal, suggest

PREVIEWED = 5
_SHAPE = "Give minute, hour, day of the month, month and day of the week, such as 0 9 * * MON-FRI."


@cache
def zone_names() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


class Timetable:
    """A schedule for every hour follows elapsed time. Any other follows the clock on the wall, once for each time.

    cronsim has a like rule, but it treats `0 */2 * * *` as elapsed time, and so drops or repeats 02:00. Started inside
    a repeated hour, it also gives times that have passed. So it is given plain wall times, which are placed here.
    """

    def __init__(self, cron: str, time_zone: str) -> None:
        if time_zone not in zone_names():
            raise Refusal(f"“{time_zone}” is not a time zone. {suggest(time_zone, zone_names())}")
        if len(cron.split()) != 5:
            raise Refusal(f"A cron expression has five parts. {_SHAPE}")
        self.cron, self.zone = " ".join(cron.split()), ZoneInfo(time_zone)
        try:
            self._parsed = CronSim(self.cron, datetime(2000, 1, 1))
        except (CronSimError, AssertionError, TypeError, ValueError) as error:  # the others from `1#2/3` and the like
            cause = error if isinstance(error, CronSimError) else "Bad syntax"
            raise Refusal(f"{cause} in the cron expression. {_SHAPE}") from None

    @property
    def description(self) -> str:
        return self._parsed.explain()

    def after(self, moment: datetime) -> Iterator[datetime]:
        """Each time later than `moment`, in UTC."""
        local = moment.astimezone(self.zone)
        if len(self._parsed.hours) == 24:
            times = (time.astimezone(UTC) for time in CronSim(self.cron, local))
        else:
            times = (self._place(time) for time in CronSim(self.cron, local.replace(tzinfo=None)))
        for time in times:
            if time > moment:
                yield (moment := time)

    def upcoming(self, moment: datetime) -> list[datetime]:
        if not (times := list(islice(self.after(moment), PREVIEWED))):
            raise Refusal("That cron expression never comes due. Check its days and months.")
        return times

    def spell(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        return f"{local:%a} {local.day} {local:%b %Y, %H:%M %Z}"

    def _place(self, wall: datetime) -> datetime:
        """The first time that the clock shows this, or the moment that it jumps past it."""
        while True:
            moment = wall.replace(tzinfo=self.zone, fold=0).astimezone(UTC)
            if moment.astimezone(self.zone).replace(tzinfo=None) == wall:
                return moment
            wall += timedelta(minutes=1)
