"""The folder that holds an installation's data."""

import secrets
from pathlib import Path

from filelock import FileLock


def secret_key(home: Path) -> str:
    """Create the folder and its key on first use, readable by this user alone."""
    path = home / "secret-key"
    if not path.exists():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "secret-key.lock"):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.replace(path)
    return path.read_text()
