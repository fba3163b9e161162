import pytest
from django.db import connection

from runs.crowd.models import Enrolment, Job
from runs.crowd.participation import assignment
from runs.crowd.web import figures
from tests.runs.crowd.people import Person, publish


@pytest.mark.skipif(connection.vendor != "sqlite", reason="reads SQLite's query plan")
def test_looking_for_free_places_never_walks_the_units_that_are_full(lab):
    """SQLite would prefer any other narrow index that begins with the job, such as one for the admin's lists."""
    publish(lab)
    statements, database = [], connection.connection
    database.set_trace_callback(statements.append)
    try:
        Person().start()
        job = Job.objects.get()
        assignment.has_free_places(job), assignment.units_with_room(job), figures._has_room(job.pk)
        assignment._neediest_units(job, Enrolment.objects.get(), 1)
    finally:
        database.set_trace_callback(None)

    searches = {sql for sql in statements if f" job_id = {job.pk} AND taken < wanted" in sql}
    assert len(searches) >= 4
    for sql in searches:
        assert "open_units" in str(database.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()), sql
