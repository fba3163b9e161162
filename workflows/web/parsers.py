"""Apart from the API's other shared parts, because REST framework imports this while it defines its own views."""

from typing import IO, Any

from rest_framework import exceptions, parsers, serializers

from workflows.errors import Refusal
from workflows.json_bounds import read_json


class BoundedJson(parsers.JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            return read_json(stream.read(), what="The request")
        except Refusal as refusal:
            raise exceptions.ParseError(str(refusal)) from None


class JsonField(serializers.JSONField):
    """In a form, its value comes as JSON text, which gets the same bounds as a JSON body."""

    def to_internal_value(self, data: Any) -> Any:
        if not getattr(data, "is_json_string", False):
            return super().to_internal_value(data)
        try:
            return read_json(data.encode(), what="It")
        except Refusal as refusal:
            raise serializers.ValidationError(str(refusal)) from None
