"""Reading and writing users' files. Nothing here knows about projects or the database."""

from corpus.formats.opening import READERS, open_file, open_source
from corpus.formats.reading import Reading
from corpus.formats.records import ReadOptions, Record, Shape
from corpus.formats.writing import WRITERS, write_bytes

__all__ = [
    "READERS",
    "WRITERS",
    "ReadOptions",
    "Reading",
    "Record",
    "Shape",
    "open_file",
    "open_source",
    "write_bytes",
]
