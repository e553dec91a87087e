"""The real settings, with a data folder of their own."""

import atexit
import json
import os
import shutil
import tempfile

os.environ["LEADLINE_HOME"] = tempfile.mkdtemp(prefix="leadline-tests-")
atexit.register(shutil.rmtree, os.environ["LEADLINE_HOME"], ignore_errors=True)

# Tests must never reach the servers of a real installation, only those that tests/servers.py starts.
for name in ("DATABASE_URL", "CELERY_BROKER_URL", "LEADLINE_S3_BUCKET", "LEADLINE_SECRET_KEY"):
    os.environ.pop(name, None)
for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET"):
    os.environ.pop(f"LEADLINE_OIDC_{name}", None)
os.environ.update(json.loads(os.environ.get("LEADLINE_TEST_SERVERS", "{}")))

from leadline.settings import *  # noqa: F403
from leadline.settings import DATABASES, LEADLINE_HOME

# For SQLite a file, so that threads and the live server meet its real locking.
DATABASES["default"]["TEST"] = {
    "NAME": LEADLINE_HOME.name if "DATABASE_URL" in os.environ else LEADLINE_HOME / "test.sqlite3"
}
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
