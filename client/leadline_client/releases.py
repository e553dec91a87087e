"""An export and its certificate, fixed for good."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any
from uuid import uuid4

import httpx

from leadline_client import tables
from leadline_client.connection import Connection, CutShort
from leadline_client.tables import Row

if TYPE_CHECKING:
    from datasets import Dataset
    from pandas import DataFrame


class Release:
    """`summary` is its certificate without the evidence. Every download is checked against its hash."""

    def __init__(self, connection: Connection, releases_route: str, summary: dict[str, Any]) -> None:
        self.number: int = summary["number"]
        self.summary = summary
        self._connection, self._route = connection, f"{releases_route}/{self.number}"

    def __repr__(self) -> str:
        return f"<Release {self.number} of {self.summary.get('project')}>"

    def certificate(self) -> dict[str, Any]:
        return dict(json.loads(self._certificate()))

    def rows(self) -> list[Row]:
        with self._export() as file:
            return list(map(json.loads, file))

    def to_pandas(self) -> "DataFrame":
        return tables.to_pandas(self.rows())

    def to_dataset(self) -> "Dataset":
        return tables.to_dataset(self.rows(), list(self.summary.get("codes", ())))

    def save(self, folder: str | Path) -> tuple[Path, Path]:
        """Write the export and the certificate, as `leadline check_certificate` takes them."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        export = Path(folder, f"release-{self.number}.jsonl")
        certificate = export.with_suffix(".certificate.json")
        with self._export() as source, _replacing(export) as target:
            shutil.copyfileobj(source, target)
        with _replacing(certificate) as target:
            target.write(self._certificate())
        return export, certificate

    def _certificate(self) -> bytes:
        return self._connection.read("GET", f"{self._route}/certificate", httpx.Response.read)

    @contextmanager
    def _export(self) -> Iterator[IO[bytes]]:
        with TemporaryFile() as file:

            def download(response: httpx.Response) -> None:
                file.seek(0)
                file.truncate()
                digest = hashlib.sha256()
                for chunk in response.iter_bytes():
                    digest.update(chunk)
                    file.write(chunk)
                if digest.hexdigest() != self.summary["export_sha256"]:
                    raise CutShort(f"What came is not the export that release {self.number} certifies.")

            self._connection.read("GET", f"{self._route}/export", download)
            file.seek(0)
            yield file


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    partial = path.with_name(f"{uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
