import errno
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

DISK_FULL = "The disk is full, or takes no more writes. Everything saved before is safe. Free some space."
SYSTEM_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
SQLITE_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
POSTGRESQL_CODE = "53100"
# `tempfile` says this when it could write in none.
NO_TEMPORARY_FOLDER = "No usable temporary directory"


class Refusal(Exception):
    """A request that cannot be met. The message is one line, written for the user, and names the cause."""


class Conflict(Refusal):
    """Someone else's change stands in the way."""


class Unavailable(Refusal):
    """The same request may work later."""


class Cancelled(Exception):
    """Raised inside a job that is no longer wanted."""


class Postponed(Exception):
    """Raised inside a job that is to run again later. Meanwhile it holds no worker."""

    def __init__(self, wait: timedelta) -> None:
        super().__init__(wait)
        self.wait = wait


def disk_trouble(error: BaseException | None) -> str:
    """A line for the user if a full disk caused the error, however a library has wrapped it. Else empty."""
    while error is not None:
        if (
            getattr(error, "errno", None) in SYSTEM_CODES
            or getattr(error, "sqlite_errorcode", None) in SQLITE_CODES
            or getattr(error, "sqlstate", None) == POSTGRESQL_CODE
            or (isinstance(error, FileNotFoundError) and NO_TEMPORARY_FOLDER in str(error))
        ):
            return DISK_FULL
        error = error.__cause__ or error.__context__
    return ""


@contextmanager
def naming_a_full_disk() -> Iterator[None]:
    """Around a whole process, so that it ends with one line and no traceback."""
    try:
        yield
    except Exception as error:
        if cause := disk_trouble(error):
            sys.exit(cause)
        raise
