"""A real installation, with its web server and Celery workers, for tests to drive from outside.

Beside the servers of tests/servers.py, each has a database, a broker and a part of the bucket to itself.
"""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from urllib.request import Request, urlopen
from uuid import uuid4

import psutil
import psycopg

from tests.servers import PATIENCE, eventually, free_ports, has_servers, redis

__all__ = ["MANAGE", "PATIENCE", "Installation", "eventually"]

MANAGE = [sys.executable, str(Path(__file__).parent.parent / "manage.py")]
SERVER_SETTINGS = ("DATABASE_URL", "CELERY_BROKER_URL", "LEADLINE_S3_BUCKET")


class Installation:
    def __init__(self, home, command=MANAGE, on_servers=None, **settings):
        self.port, self.broker_port = free_ports(2)
        self.url, self.home, self.command = f"http://127.0.0.1:{self.port}", home, command
        self.on_servers = has_servers() if on_servers is None else on_servers
        places = self._claim_places() if self.on_servers else dict.fromkeys(SERVER_SETTINGS, "")
        self.environment = os.environ | {"LEADLINE_HOME": str(home)} | places | settings

    def _claim_places(self):
        name, server = f"site_{uuid4().hex}", os.environ["DATABASE_URL"]
        with psycopg.connect(server, autocommit=True) as database:
            database.execute(f"CREATE DATABASE {name}")
        return {
            "DATABASE_URL": f"{server.rpartition('/')[0]}/{name}",
            "CELERY_BROKER_URL": f"redis://127.0.0.1:{self.broker_port}/0",
            "LEADLINE_S3_PREFIX": name,
            "LEADLINE_SECRET_KEY": name * 2,
            "LEADLINE_ENCRYPTION_KEY": name * 3,
        }

    def manage(self, *arguments):
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def broker(self):
        return redis(self.broker_port) if self.on_servers else nullcontext()

    @contextmanager
    def started(self, *arguments, **settings):
        """A command that runs until Ctrl-C."""
        command, environment = [*self.command, *map(str, arguments)], self.environment | settings
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.send_signal(signal.SIGINT)
                process.wait(60)

    @staticmethod
    def link_from(process):
        """Waits until the web server has said where it is."""
        return next(found[0] for line in process.stdout if (found := re.search(r"https?://\S+", line)))

    @contextmanager
    def up(self, *arguments):
        with ExitStack() as stack:
            stack.enter_context(self.broker())
            self.process = stack.enter_context(self.started("up", "--port", self.port, *arguments))
            self.link = self.link_from(self.process)
            yield self

    def workers(self):
        return {child.cmdline()[-1]: child for child in psutil.Process(self.process.pid).children()}

    def operators(self, *names, password=None):
        """Create accounts, and return their API tokens."""
        script = (
            "from corpus.tokens.issuing import issue\n"
            "from django.contrib.auth.models import User\n"
            f"for name in {names!r}:\n"
            f"    user = User.objects.create_superuser(name, password={password!r})\n"
            "    print(issue(user))"
        )
        return self.manage("shell", "--no-imports", "-c", script).split()

    def api(self, token, route, body=None):
        headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        with urlopen(
            Request(f"{self.url}/api/projects/{route}", data, headers), timeout=PATIENCE
        ) as response:
            return json.load(response)
