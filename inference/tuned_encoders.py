"""A project's fine-tuned encoders: which one is in use, where its vectors go, and when it is deleted."""

from pathlib import Path

from corpus import storage
from corpus.models import Project
from inference.core.finetuning_files import is_tuned
from inference.models import Model, current_model


def encoders_folder(project: Project) -> Path:
    return project.folder / "encoders"


def encoder_for(model: Model) -> str:
    """What to load to read text for this model, on this machine."""
    return local_encoder(model.project, model.encoder)


def local_encoder(project: Project, encoder: str) -> str:
    """A tuned encoder may be named by its path on another machine, and is fetched to this one."""
    return str(storage.fetch(encoders_folder(project) / Path(encoder).name)) if is_tuned(encoder) else encoder


def tuned_encoder(project: Project, base: str) -> str | None:
    """The current model's encoder, if that was tuned from `base`. Each refit so hands it on to the next."""
    model = current_model(project)
    return encoder_for(model) if model and model.tuned_from == base else None


def is_same_encoder(one: str, other: str) -> bool:
    return Path(one).name == Path(other).name if is_tuned(one) and is_tuned(other) else one == other


def own_cache(project: Project, encoder: str) -> Path | None:
    """A tuned encoder's vectors are kept with the project, so that they go when it does."""
    return project.folder / "vectors" / Path(encoder).name if is_tuned(encoder) else None


def names_in_use(project: Project) -> set[str]:
    encoders = project.models.filter(has_files=True).values_list("encoder", flat=True).distinct()
    return {Path(encoder).name for encoder in encoders}


def remove_retired_encoders(project: Project, encoders: set[str]) -> None:
    """Those of the encoders that no model with files still needs."""
    in_use = names_in_use(project)
    for encoder in encoders:
        if is_tuned(encoder) and Path(encoder).name not in in_use:
            remove_encoder(project, Path(encoder).name)


def remove_encoder(project: Project, name: str) -> None:
    storage.discard(encoders_folder(project) / name)
    storage.discard(project.folder / "vectors" / name)
