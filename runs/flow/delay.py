import datetime as dt
from typing import Any, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from runs import clock
from runs.flow.passing import Gate
from workflows.blocks.base import Context, Parameters, Wait
from workflows.blocks.registry import register
from workflows.spec import TIME_OF_DAY, YEAR, Day, TimeZone


@register("delay")
class Delay(Gate):
    """Wait for a while, or until a set hour, then pass the input on."""

    title = "Delay"

    class Params(Parameters):
        seconds: float = Field(0, ge=0, le=YEAR, description="How long to wait, at least.")
        until: str = Field("", pattern=f"^({TIME_OF_DAY})?$", description="Then until this time, as 09:30.")
        days: list[Day] = Field(default_factory=list, description="The days on which `until` counts; all, if empty.")
        time_zone: TimeZone = Field("UTC", description="Of `until` and `days`.")

        @model_validator(mode="after")
        def _days_need_a_time(self) -> Self:
            if self.days and not self.until:
                raise ValueError("`days` needs a time of day. Set `until`")
            return self

    params: Params

    def run(self, context: Context) -> Any:
        incoming, end = self.incoming(context), self.end_of_wait(context.started_at)
        if context.rehearsal_seed is not None:
            context.log.write(f"A live run would wait until {end:%Y-%m-%d %H:%M:%S %Z}. A rehearsal goes on.\n")
        elif clock.now() < end.timestamp():
            return Wait(until=end.timestamp(), reason=f"Waits until {end:%Y-%m-%d %H:%M:%S %Z}.")
        return incoming

    def end_of_wait(self, started_at: float) -> dt.datetime:
        zone = ZoneInfo(self.params.time_zone)
        earliest = dt.datetime.fromtimestamp(started_at + self.params.seconds, zone)
        if not self.params.until:
            return earliest
        hour, minute = map(int, self.params.until.split(":"))
        moments = (
            dt.datetime.combine(earliest.date() + dt.timedelta(n), dt.time(hour, minute), zone) for n in range(8)
        )
        names = get_args(Day)
        return next(
            moment
            for moment in moments
            if moment.timestamp() >= earliest.timestamp() and names[moment.weekday()] in (self.params.days or names)
        )
