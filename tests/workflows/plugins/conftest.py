import textwrap

import pytest

HEADER = "import os, sys\nfrom crowdhub.plugins import *\n"


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    """Plug-ins and switches of the test's own."""
    settings.HOME = tmp_path / "home"
    return settings.HOME


@pytest.fixture
def install(home):
    """Writes a plug-in whose class has this body. Code given as `before` starts on line 3."""

    def install(name, body="def run(self, context): return 1", before=""):
        path = home / "plugins" / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{HEADER}{before}\nclass Mine(BlockType):\n{textwrap.indent(body, '    ')}\n")
        return path

    return install
