"""Apart from the API's other shared parts, because REST framework imports this while it defines its own views."""

from rest_framework import pagination


class Pages(pagination.LimitOffsetPagination):
    default_limit = 100
    max_limit = 1000
