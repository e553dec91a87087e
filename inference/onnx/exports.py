"""The job that makes a project's ONNX export, and the one zip that is kept. Pages import this."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from django.utils.text import slugify

from corpus import storage
from corpus.models import Project
from corpus.workshops import workshop
from inference.kinds import KINDS
from inference.models import Model, require_model
from inference.store import queue_work
from jobs.errors import Refusal
from jobs.files import replacing
from jobs.models import Job
from jobs.progress import Progress


class OnnxExport(NamedTuple):
    path: Path
    version: int  # of the model
    made_at: datetime


def exports_folder(project: Project) -> Path:
    """Apart from the model's own, which goes within minutes while people are labelling."""
    return project.folder / "onnx"


def latest_export(project: Project) -> OnnxExport | None:
    if not (paths := _zips(project)):
        return None
    nanoseconds, version = map(int, paths[-1].stem.split("-"))
    return OnnxExport(paths[-1], version, datetime.fromtimestamp(nanoseconds / 1e9, UTC))


def export_name(project: Project, version: int) -> str:
    return f"{slugify(project.name, allow_unicode=True)}-model-{version}-onnx"


def require_exportable(model: Model) -> None:
    if not KINDS[model.kind].onnx:
        raise Refusal(
            f"{model} cannot be exported to ONNX: only Leadline's own model can, for words or for documents "
            "with one label or several."
        )


def start_export(project: Project) -> Job | None:
    """While one is under way, asking again gives that one."""
    require_exportable(require_model(project))
    key = f"export_onnx:{project.pk}"
    job = queue_work(project, "export_onnx", "Exporting the model to ONNX", key, project_id=project.pk)
    return job or Job.objects.filter(key=key, state__in=Job.ACTIVE).first()


def export(project_id: int, progress: Progress) -> None:
    """Of the model that is the newest when the job runs. Weights hardly compress, so none is."""
    from inference.onnx.writing import write_onnx

    project = Project.objects.get(pk=project_id)
    model = require_model(project)
    require_exportable(model)
    with workshop() as folder:
        write_onnx(model, progress, folder)
        progress("Storing it", 0, 0)
        path = exports_folder(project) / f"{time.time_ns()}-{model.version}.zip"
        with replacing(path) as partial, ZipFile(partial, "w", strict_timestamps=False) as archive:
            for file in sorted(folder.iterdir()):
                archive.write(file, f"{export_name(project, model.version)}/{file.name}")
    storage.keep(path)
    for older in _zips(project)[:-1]:
        storage.discard(older)


def _zips(project: Project) -> list[Path]:
    """Oldest first."""
    return sorted(path for path in storage.stored(exports_folder(project)) if path.suffix == ".zip")
