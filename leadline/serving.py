"""Running the web server and the workers on one machine."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from celery import current_app
from django.conf import settings
from kombu import Queue
from waitress.server import create_server

from jobs.errors import Refusal
from jobs.models import Job, Lane, WorkerPulse
from jobs.queue import wake_worker
from jobs.running import KILLED

WEB_THREADS = 16
# Room for the form's other fields around a file of the largest size.
FORM_OVERHEAD_BYTES = 10_000
WATCH_SECONDS = 1


def web_server(port: int) -> Any:
    from leadline.wsgi import application

    options: dict[str, Any] = {}
    if settings.PUBLIC_URL:
        scheme = settings.PUBLIC_URL.partition(":")[0]
        options = {
            "url_scheme": scheme,
            "trusted_proxy": settings.PROXY_ADDRESS,
            "trusted_proxy_headers": {"x-forwarded-for"},
        }
    try:
        return create_server(
            application,
            host=settings.LISTEN_HOST,
            port=port,
            threads=WEB_THREADS,
            connection_limit=500,
            max_request_body_size=settings.MAX_FILE_BYTES + FORM_OVERHEAD_BYTES,
            **options,
        )
    except (OSError, ValueError, OverflowError) as error:
        raise Refusal(f"Cannot listen on port {port} ({error}). Choose another with --port.") from error


def reset_broker() -> None:
    """The SQL transport never deletes a message, so start it afresh from the job table."""
    settings.BROKER_FILE.unlink(missing_ok=True)
    WorkerPulse.objects.all().delete()
    # Declared once here, because workers that start together would race to create the tables.
    with current_app.connection_for_write() as connection:
        for lane in Lane.values:
            Queue(lane, channel=connection.default_channel).queue_declare()
    Job.objects.filter(state=Job.State.RUNNING).update(state=Job.State.QUEUED)
    for job in Job.objects.filter(state=Job.State.QUEUED).order_by("pk"):
        wake_worker(job)


@contextmanager
def workers() -> Iterator[None]:
    """One Celery worker for each lane, restarted if it dies. Jobs can be repeated, so it stops abruptly."""
    running = {lane: _start_worker(lane) for lane in Lane.values}
    stopping = threading.Event()

    def watch() -> None:
        while not stopping.wait(WATCH_SECONDS):
            for lane, process in running.items():
                if process.poll() is not None:
                    Job.objects.filter(lane=lane, state=Job.State.RUNNING).update(error=KILLED)
                    running[lane] = _start_worker(lane)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        stopping.set()
        watcher.join()
        for process in running.values():
            process.kill()
            process.wait()


def _start_worker(lane: str) -> subprocess.Popen[bytes]:
    """The worker's standard input is a pipe from this process: it exits when that closes, however we end."""
    return subprocess.Popen(
        [sys.executable, "-m", "leadline.worker", lane],
        cwd=Path(__file__).resolve().parent.parent,
        stdin=subprocess.PIPE,
        env=os.environ | {"LEADLINE_HOME": str(settings.LEADLINE_HOME)},
        # Out of reach of the terminal's Ctrl-C, which Celery would answer by finishing the job first.
        start_new_session=True,
    )
