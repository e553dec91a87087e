import os

__version__ = "0.1.0"

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "leadline.settings")
