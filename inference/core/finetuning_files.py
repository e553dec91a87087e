"""What can be known of a fine-tuned encoder's folder without importing torch."""

from pathlib import Path

BASE_FILE = "base.txt"


def workshop_of(folder: Path) -> Path:
    """Holds the checkpoint until `folder` is whole."""
    return folder.with_name(f"{folder.name}.unfinished")


def record_base(folder: Path, base: str) -> None:
    (folder / BASE_FILE).write_text(base, encoding="utf-8")


def base_of(folder: Path) -> str | None:
    """The encoder that it was tuned from, or None if there is no tuned encoder there."""
    try:
        return (folder / BASE_FILE).read_text(encoding="utf-8")
    except OSError:
        return None
