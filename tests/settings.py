"""The real settings, with a data folder of their own."""

import atexit
import os
import shutil
import tempfile

os.environ["LEADLINE_HOME"] = tempfile.mkdtemp(prefix="leadline-tests-")
atexit.register(shutil.rmtree, os.environ["LEADLINE_HOME"], ignore_errors=True)

from leadline.settings import *  # noqa: F403
from leadline.settings import DATABASES, LEADLINE_HOME

# A file, so that threads and the live server meet SQLite's real locking.
DATABASES["default"]["TEST"] = {"NAME": LEADLINE_HOME / "test.sqlite3"}
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
