"""The job behind a project: accept what has passed, refit, plan the next round, certify.

This imports torch, so pages name it in a job and never import it.
"""

from corpus.models import Origin, Project
from inference.kinds import kind_name, load_kind
from inference.models import Model, current_model
from inference.scores import scores_of
from jobs.progress import Progress
from labeling.audits import certifying
from labeling.audits.auditing import withdraw_if_labels_changed
from labeling.audits.freezing import accept
from labeling.browse import indexing
from labeling.models import Audit, Phase, Purpose, Round, last_answer_id, latest_audit, latest_round
from labeling.rounds.explaining import ask_for_reasons
from labeling.rounds.planning import Planner
from labeling.teams.adopting import adopt_imported_answers


def advance(project_id: int, progress: Progress) -> None:
    project = Project.objects.get(pk=project_id)
    withdraw_if_labels_changed(project)
    audit = latest_audit(project)
    if audit and audit.state == Audit.State.RUNNING:
        return
    if audit and audit.state == Audit.State.PASSED:
        accept(audit, progress)
    last = latest_round(project)
    if last is None or last.revision != project.revision:
        adopt_imported_answers(project)
    plan = Round(
        project=project,
        revision=project.revision,
        last_answer_id=last_answer_id(project),
        labelled=project.sentences.filter(origin=Origin.HUMAN).count(),
    )
    plan.model = _up_to_date_model(project, progress)
    progress("Planning the next round", 0, 0)
    Planner(plan, progress).publish()
    indexing.renew(project)
    if plan.phase == Phase.DONE:
        certifying.issue_if_due(project, progress)
    elif plan.pk:
        ask_for_reasons(plan)


def _up_to_date_model(project: Project, progress: Progress) -> Model | None:
    model, last = current_model(project), latest_round(project)
    if model and last and scores_of(model) and not model.is_damaged and last.revision == project.revision:
        new = project.answers.filter(pk__gt=last.last_answer_id, is_open=False).exclude(purpose=Purpose.GOLD)
        # An audit that passed has settled the project, and its answers alone call for no refit.
        settled = project.audits.filter(state=Audit.State.ACCEPTED).exists() and last.phase != Phase.SUPPORT
        if not (
            new.filter(purpose=Purpose.CORRECTION) if settled and _is_complete(project) else new
        ).exists():
            return model
    return load_kind(kind_name(project)).refresh(project, progress)


def _is_complete(project: Project) -> bool:
    return not project.sentences.filter(origin="").exists()
