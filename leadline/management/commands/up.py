import signal
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.urls import reverse
from filelock import FileLock, Timeout

from corpus.team import invite_first_owner
from jobs.errors import Refusal
from leadline.sample import create_sample
from leadline.sample_hunt import create_sample_hunt
from leadline.serving import reset_broker, web_server, workers


class Command(BaseCommand):
    help = "Migrate, then run the web server and the workers until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--no-sample", action="store_true", help="do not create the sample project")

    def handle(self, *args: Any, **given: Any) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, signal.default_int_handler)
        try:
            with FileLock(settings.LEADLINE_HOME / "up.lock", timeout=0):
                self.serve(given["port"], with_sample=not given["no_sample"])
        except Timeout:
            raise CommandError(f"Leadline is already running on {settings.LEADLINE_HOME}.") from None
        except Refusal as refusal:
            raise CommandError(str(refusal)) from None
        except KeyboardInterrupt:
            pass

    def serve(self, port: int, with_sample: bool) -> None:
        server = web_server(port)
        call_command("migrate", verbosity=0)
        reset_broker()
        with workers():
            if with_sample:
                create_sample()
                create_sample_hunt()
            host = "127.0.0.1" if settings.LISTEN_HOST == "0.0.0.0" else settings.LISTEN_HOST
            site = settings.PUBLIC_URL or f"http://{f'[{host}]' if ':' in host else host}:{port}"
            self.stdout.write(
                f"Leadline is running, with its data in {settings.LEADLINE_HOME}. Ctrl-C stops it."
            )
            if token := invite_first_owner():
                self.stdout.write(
                    f"Create your account (the link works once): {site}{reverse('join', args=[token])}"
                )
            else:
                self.stdout.write(f"Sign in: {site}{reverse('login')}")
            self.stdout.flush()
            server.run()
