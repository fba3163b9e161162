from tests.runs.web.conftest import editor, member  # noqa: F401
from tests.workflows.plugins.conftest import home, install  # noqa: F401
