"""A project's fine-tuned encoders: which one is in use, where its vectors go, and when it is deleted."""

import shutil
from pathlib import Path

from corpus.models import Project
from inference.models import current_model


def encoders_folder(project: Project) -> Path:
    return project.folder / "encoders"


def tuned_encoder(project: Project, base: str) -> str | None:
    """The current model's encoder, if that was tuned from `base`. Each refit so hands it on to the next."""
    model = current_model(project)
    return str(model.tuned_folder) if model and model.tuned_from == base else None


def own_cache(project: Project, encoder: str) -> Path | None:
    """A tuned encoder's vectors are kept inside its folder, so that they go when it or the project does."""
    return Path(encoder) / "vectors" if Path(encoder).parent == encoders_folder(project) else None


def names_in_use(project: Project) -> set[str]:
    return _names(project, has_files=True)


def remove_retired_encoders(project: Project) -> None:
    """One that no model has used yet belongs to a fine-tune that is running, or that may be resumed."""
    retired = _names(project, has_files=False) - names_in_use(project)
    for folder in encoders_folder(project).glob("tuned-*"):
        if folder.name in retired:
            shutil.rmtree(folder, ignore_errors=True)


def _names(project: Project, has_files: bool) -> set[str]:
    encoders = project.models.filter(has_files=has_files).values_list("encoder", flat=True).distinct()
    return {Path(encoder).name for encoder in encoders}
