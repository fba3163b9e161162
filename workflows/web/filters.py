"""What every list's filters share."""

import datetime as dt
from typing import Any

import django_filters as filters
from django import forms
from django_filters.fields import IsoDateTimeField

MAX_ID = 2**63 - 1


class IdFilter(filters.NumberFilter):
    """Unlike a choice among rows, this does not tell an outsider which ids exist. Nor can it overflow a column."""

    field_class = forms.IntegerField

    def __init__(self, field_name: str | None = None) -> None:
        super().__init__(field_name, min_value=1, max_value=MAX_ID)


class MomentField(IsoDateTimeField):
    """In UTC, because PostgreSQL refuses an offset of 16 hours or more."""

    def to_python(self, value: Any) -> dt.datetime | None:
        moment: dt.datetime | None = super().to_python(value)
        try:
            return moment and moment.astimezone(dt.UTC)
        except OverflowError:
            raise forms.ValidationError("Give a time in the years 1 to 9999, in UTC.") from None


class MomentFilter(filters.IsoDateTimeFilter):
    field_class = MomentField
