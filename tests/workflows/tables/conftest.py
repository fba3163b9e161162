import pytest

from workflows.errors import Refusal
from workflows.tables import read_table


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as an upload: spooled under a name that says nothing."""

    def read(content, name="items.csv", **options):
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, name=name, **options)

    return read


@pytest.fixture
def rows(read):
    def rows(*arguments, **options):
        table = read(*arguments, **options)
        found = list(table.rows())
        assert table.row_count == len(found)
        return found

    return rows


@pytest.fixture
def refusal(read):
    def refusal(*arguments, **options):
        with pytest.raises(Refusal) as caught:
            read(*arguments, **options)
        return str(caught.value)

    return refusal
