import pytest

from crowdhub.admin import newest
from workflows.models import Project


@pytest.mark.parametrize("most", [3, 12, 100])
@pytest.mark.parametrize("chosen", [range(200), range(20), [*range(5, 15), *range(120, 125)], range(0, 150, 7)])
def test_the_newest_rows_are_found_across_any_gaps(db, monkeypatch, chosen, most):
    monkeypatch.setattr(newest, "READ_AT_ONCE", 4)
    projects = Project.objects.bulk_create(Project(name=str(number)) for number in range(200))
    keys = [projects[number].pk for number in chosen]

    assert newest.newest_keys(Project.objects.filter(pk__in=keys), most) == keys[::-1][:most]
