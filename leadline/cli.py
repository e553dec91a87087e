"""The `leadline` command, which is also `manage.py`."""

import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "leadline.settings"
    execute_from_command_line(sys.argv)
