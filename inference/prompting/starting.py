"""The job that starts a prompt: read the project, and only then put the prompt in charge."""

from django.db import transaction

from corpus import storage
from corpus.models import Project
from inference.choosing import choose_kind
from inference.prompting.core.local import LocalModel
from inference.prompting.models import Prompt, Run
from inference.prompting.prompter import Prompter, weights_folder
from inference.prompting.reading import read_the_rest
from jobs.errors import Refusal
from jobs.progress import Progress


def start(project_id: int, run_id: int, progress: Progress) -> None:
    run = Run.objects.filter(project=project_id, pk=run_id).first()
    if run is None:
        raise Refusal("Another prompt has been started since this one.")
    prompter = Prompter(run, progress)
    read_the_rest(prompter)
    model = prompter.asker.model
    if isinstance(model, LocalModel) and model.path and model.path.exists():
        storage.keep(model.path)
        run.weights = model.path.name
    with transaction.atomic():
        run.is_ready = True
        run.save()
        Prompt.objects.filter(project=project_id).update(standing=None)
    choose_kind(run.project, "prompted")
    _remove_old_runs(run.project, run)


def _remove_old_runs(project: Project, newest: Run) -> None:
    """A model that a hunt still uses keeps its run."""
    summaries = project.models.filter(kind="prompted", has_files=True).values_list("summary", flat=True)
    in_use = [summary["prompt"]["run"] for summary in summaries]
    project.prompt_runs.filter(pk__lt=newest.pk).exclude(pk__in=in_use).delete()
    kept = set(project.prompt_runs.values_list("weights", flat=True))
    folder = weights_folder(project)
    for path in {*storage.stored(folder), *folder.glob("*")}:
        if path.name not in kept:
            storage.discard(path)
