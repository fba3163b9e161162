from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from runs.crowd.participation import turns
from tests.installation import wait_until
from workflows.models import Project


def test_a_visit_that_fails_takes_nothing_from_those_that_share_its_commit(transactional_db):
    def visit(name):
        def take():
            Project.objects.create(name=name)
            if name == "bad":
                raise ValueError(name)
            return lambda: connection.in_atomic_block, None

        try:
            return turns.in_turn(take)
        finally:
            connection.close()

    turns._serving.acquire()
    with ThreadPoolExecutor(3) as pool:
        first, bad, last = (pool.submit(visit, name) for name in ("first", "bad", "last"))
        wait_until(lambda: len(turns._waiting) == 3)
        turns._end_turn()

    assert (first.result(), last.result()) == (False, False)
    with pytest.raises(ValueError, match="bad"):
        bad.result()
    assert [project.name for project in Project.objects.all()] == ["first", "last"]
