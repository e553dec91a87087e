"""Where the data lives: in the data folder on one machine, or on servers that several machines share."""

from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from environ import Env

SPOOLED_BYTES = 8_000_000


def database(env: Env, own_file: Path) -> dict[str, Any]:
    url = env.str("DATABASE_URL", "")
    chosen: dict[str, Any] = (
        env.db_url_config(url) if url else {"ENGINE": "django.db.backends.sqlite3", "NAME": own_file}
    )
    engine = chosen.get("ENGINE", "")
    if engine.endswith("sqlite3") and Path(chosen["NAME"]).is_absolute():
        # Writers take turns in no order, so in a crowd a long wait is better than a failed save.
        # Each web thread has a page cache of its own, and the system's cache already holds the file.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA cache_size=-400"
        options = {"init_command": pragmas, "transaction_mode": "IMMEDIATE", "timeout": 120}
    elif engine.endswith("postgresql"):
        options = {"connect_timeout": 10}
    else:
        raise ImproperlyConfigured("DATABASE_URL must start with postgresql://. Leave it unset for SQLite.")
    return {
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        **chosen,
        "OPTIONS": options | chosen.get("OPTIONS", {}),
    }


def storages(env: Env) -> dict[str, Any]:
    """`default` is always this machine's folder. corpus.storage copies between that and `shared`."""
    chosen: dict[str, Any] = {
        "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
        "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
    }
    if bucket := env.str("LEADLINE_S3_BUCKET", ""):
        # The keys come from boto3's usual places, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
        options = {
            "bucket_name": bucket,
            "location": env.str("LEADLINE_S3_PREFIX", "").strip("/"),
            "endpoint_url": env.str("LEADLINE_S3_ENDPOINT_URL", "") or None,
            "max_memory_size": SPOOLED_BYTES,
        }
        chosen["shared"] = {"BACKEND": "leadline.s3.SharedClientStorage", "OPTIONS": options}
    return chosen
