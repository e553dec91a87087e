"""The `leadline` command, which is also `manage.py`."""

import atexit
import gc
import os
import sys
from textwrap import fill

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import ManagementUtility

from jobs.errors import naming_a_full_disk
from leadline import __version__

COMMANDS = {
    "The site": "up web worker backup restore token migrate changepassword",
    "Datasets": "import export discover batches convert changes simulate_labeling",
    "Certificates": "certificate check_certificate",
    "Models": "fit predict export_model calibrate sources use_model patterns prompt cascade guard",
    "Hunts": "start_hunt export_findings check_findings compare_models correct_predictions simulate_hunt",
}


class Leadline(ManagementUtility):
    def main_help_text(self, commands_only: bool = False) -> str:
        """Django's own list would bury these among fifty that only a developer needs."""
        if commands_only:
            return super().main_help_text(commands_only)
        lines = [f"Start with `{self.prog_name} up`. `{self.prog_name} COMMAND --help` gives the options."]
        for heading, names in COMMANDS.items():
            lines += ["", heading]
            for name in names.split():
                purpose = self.fetch_command(name).help.partition(". ")[0].removesuffix(".")
                lines.append(fill(purpose, 100, initial_indent=f"  {name:21}", subsequent_indent=" " * 23))
        return "\n".join(lines)


@naming_a_full_disk()
def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):
        print(__version__)
        return
    # Loading and unloading Django make no garbage, and looking for it is a third of a short command's time.
    atexit.register(gc.freeze)
    if sys.argv[1:2] in (["import"], ["export"]):
        gc.set_threshold(50_000)
    os.environ["DJANGO_SETTINGS_MODULE"] = "leadline.settings"
    try:
        settings.LEADLINE_HOME  # noqa: B018 (reads them all)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    Leadline().execute()
