"""A real `up`, with its web server and Celery workers, for tests to drive from outside."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import Request, urlopen

import psutil

MANAGE = [sys.executable, str(Path(__file__).parent.parent / "manage.py")]
PATIENCE = 240


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return result


class Installation:
    def __init__(self, home, command=MANAGE, **settings):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url, self.home, self.command = f"http://127.0.0.1:{self.port}", home, command
        self.environment = os.environ | {"LEADLINE_HOME": str(home)} | settings

    def manage(self, *arguments):
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    @contextmanager
    def up(self, *arguments):
        command = [*self.command, "up", "--port", str(self.port), *arguments]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True) as process:
            self.process = process
            try:
                self.link = next(
                    found[0] for line in process.stdout if (found := re.search(r"https?://\S+", line))
                )
                yield self
            finally:
                process.send_signal(signal.SIGINT)
                process.wait(60)

    def workers(self):
        return {child.cmdline()[-1]: child for child in psutil.Process(self.process.pid).children()}

    def operators(self, *names, password=None):
        """Create accounts, and return their API tokens."""
        script = (
            "from rest_framework.authtoken.models import Token\n"
            "from django.contrib.auth.models import User\n"
            f"for name in {names!r}:\n"
            f"    user = User.objects.create_superuser(name, password={password!r})\n"
            "    print(Token.objects.create(user=user).key)"
        )
        return self.manage("shell", "--no-imports", "-c", script).split()

    def api(self, token, route, body=None):
        headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        with urlopen(
            Request(f"{self.url}/api/projects/{route}", data, headers), timeout=PATIENCE
        ) as response:
            return json.load(response)
