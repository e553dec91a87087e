"""The servers that an installation may use: a database, a storage, and a provider of single sign-on."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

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


def sign_on() -> dict[str, str]:
    """Empty while it is off. Not by `Env`, which takes a secret that starts with $ for a variable's name."""
    names = {key: f"LEADLINE_OIDC_{key.upper()}" for key in ("issuer", "client_id", "client_secret")}
    given = {key: os.environ.get(name, "").strip() for key, name in names.items()}
    if not any(given.values()):
        return {}
    if missing := [names[key] for key, value in given.items() if not value]:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}.")
    issuer = urlsplit(given["issuer"])
    is_local = issuer.scheme == "http" and issuer.hostname in ("localhost", "127.0.0.1", "::1")
    if not (issuer.hostname and (issuer.scheme == "https" or is_local)) or "/.well-known/" in issuer.path:
        raise ImproperlyConfigured(
            f"{names['issuer']} must look like https://id.example.org/realm, with no /.well-known/ part. "
            f"It is {given['issuer']}."
        )
    return given | {"name": os.environ.get("LEADLINE_OIDC_NAME", "").strip() or issuer.hostname}
