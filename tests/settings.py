"""The product's settings, in a home of the tests' own."""

import atexit
import os
import shutil
import tempfile

os.environ["CROWDHUB_HOME"] = tempfile.mkdtemp(prefix="crowdhub-tests-")
atexit.register(shutil.rmtree, os.environ["CROWDHUB_HOME"], ignore_errors=True)

from crowdhub.settings import *  # noqa: E402, F403
from crowdhub.settings import DATABASES, HOME  # noqa: E402

# A file, as in production: the engine's threads each open their own connection.
DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
