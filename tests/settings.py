"""The product's settings, in a home of the tests' own."""

import atexit
import os
import shutil
import tempfile

os.environ["CROWDHUB_HOME"] = tempfile.mkdtemp(prefix="crowdhub-tests-")
atexit.register(shutil.rmtree, os.environ["CROWDHUB_HOME"], ignore_errors=True)
# Never a real installation's. `tests.servers` sets the tests' own.
os.environ["DATABASE_URL"] = os.environ.get("CROWDHUB_TEST_DATABASE_URL", "")
os.environ["REDIS_URL"] = os.environ.get("CROWDHUB_TEST_REDIS_URL", "")
os.environ.pop("CROWDHUB_SECRET_KEY", None)

from crowdhub.settings import *  # noqa: E402, F403
from crowdhub.settings import DATABASES, HOME  # noqa: E402

# On SQLite a file, as in production: the engine's threads each open their own connection.
TEST_DATABASE = f"test_{os.getpid()}" if os.environ["DATABASE_URL"] else str(HOME / "test.sqlite3")
DATABASES["default"]["TEST"] = {"NAME": TEST_DATABASE}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
