"""A person's edit while they work on it: the draft, the checks, and the live model's verdict."""

from django.db.models import F
from django.utils import timezone

from discovery.cases import item_of, original_of, sample_of
from discovery.core.edits import EditCheck, check_edit
from discovery.core.items import is_numeric, number_of
from discovery.core.rules import NO_RULE, Rule
from discovery.hints.core.authorship import Author, author_of
from discovery.models import Action, Hunt, Step, Target, Variant
from inference.kinds import KINDS
from inference.sources.base import Case, Verdict
from inference.sources.endpoint import ask_at_once
from jobs.asking import ask
from jobs.errors import Refusal, Unavailable

# Without a limit, the link would be a free service for querying the model.
MAX_TRIES = 200
# A model on this machine is asked at far shorter pauses.
MAX_FREE_TRIES = 2000
PAUSE_MS, FREE_PAUSE_MS = 700, 120
# Each pause in typing is a try, so a slow typist must still have some left for sending.
TRIES_FOR_SENDING = 20
PATIENCE_SECONDS = 60


def is_free_to_ask(hunt: Hunt) -> bool:
    """Whether the model is quick and runs here. Any other may charge for each question."""
    if hunt.model:
        return not KINDS[hunt.model.kind].source
    return hunt.target == Target.HUGGINGFACE


def pause_before_asking(hunt: Hunt) -> int:
    """In milliseconds without a key press."""
    return FREE_PAUSE_MS if is_free_to_ask(hunt) else PAUSE_MS


def author(step: Step, edit: Case | None = None) -> Author:
    """Of the step's own edit, or of a draft. Only proposals that were shown on this step count."""
    proposals = step.offer.proposals if hasattr(step, "offer") else None
    if not proposals or step.candidate is None:
        return Author.PERSON
    text = edit.text if edit else (step.edit or {}).get("text", "")
    return author_of(text, step.candidate.sentence.text, proposals)


def shown_rule(step: Step) -> Rule | None:
    candidate = step.candidate
    if candidate is None or candidate.rule == NO_RULE or step.hunter.variant != Variant.RULE:
        return None
    return step.hunt.rules[candidate.rule]


def save_draft(step: Step, edit: Case | None) -> None:
    """With no edit, go back to the original."""
    Step.objects.filter(pk=step.pk, action="").update(edit=edit and edit.to_json(), touched_at=timezone.now())


def check(step: Step, edit: Case) -> EditCheck:
    hunt, original = step.hunt, original_of(step.hunt, step)
    sent = hunt.steps.filter(action=Action.MODIFY).exclude(pk=step.pk).exclude(status="")
    earlier = (item_of(Case.from_json(stored or {})) for stored in sent.values_list("edit", flat=True))
    return check_edit(item_of(original) if original else None, item_of(edit), shown_rule(step), earlier)


def flaw_in(step: Step, edit: Case) -> str:
    """Why the model cannot even be asked about this edit, if it cannot."""
    if step.hunt.is_about_words and edit.span is None:
        return "The word in question must be in the sentence."
    if edit.row is None:
        return ""
    original = original_of(step.hunt, step)
    before = (original and original.row) or {}
    words = {
        name: cell for name, cell in edit.row.items() if number_of(cell) is None and cell != before.get(name)
    }
    rows = [case.row or {} for case in sample_of(step.hunt)] if words else []
    for name, word in words.items():
        cells = [row[name] for row in rows]
        # A mark that the table itself uses for a missing value, such as "?", is fine.
        if is_numeric(cells) and word not in cells:
            return f"“{name}” takes a number."
    return ""


def require_valid(step: Step, edit: Case) -> None:
    if not edit.text.strip():
        raise Refusal("Write your version first.")
    if flaw := flaw_in(step, edit):
        raise Refusal(flaw)
    if problems := check(step, edit).problems:
        raise Refusal(" ".join(problems))


def require_fooled(step: Step, edit: Case) -> Verdict | None:
    """None when there is no live model, so that the edit must wait for its score."""
    require_valid(step, edit)
    if not step.hunt.is_live:
        return None
    verdict = verdict_on(step, edit, is_sending=True)
    if not step.aimed.is_sure(verdict):
        raise Refusal(
            f"The model must still say “{step.aimed.critical}” and be more than "
            f"{100 * step.hunt.threshold:g}% sure. Keep trying, or press Reject."
        )
    return verdict


def verdict_on(step: Step, edit: Case, is_sending: bool = False) -> Verdict:
    """Never call this inside a transaction: it waits for a worker that must write its answer."""
    if step.last_try and step.last_try["case"] == edit.to_json():
        return Verdict(*step.last_try["verdict"])
    row = Step.objects.filter(pk=step.pk, action="")
    most = MAX_FREE_TRIES if is_free_to_ask(step.hunt) else MAX_TRIES
    if not row.filter(tries__lt=most + is_sending * TRIES_FOR_SENDING).update(tries=F("tries") + 1):
        advice = "Please press Reject to go on." if is_sending else "You can still send your version."
        raise Refusal(f"The model takes no more tries on this step. {advice}")
    try:
        verdict = _ask_the_model(step.hunt, edit).about(step.aimed.critical)
    except Refusal as refusal:
        if isinstance(refusal, Unavailable):  # an outage must not use up their tries
            row.update(tries=F("tries") - 1)
        if step.hunter.worker.is_paid:  # the cause can name the owner's model or folders
            raise Unavailable(
                "The model cannot answer just now. Your text is kept, so try again."
            ) from refusal
        raise
    step.last_try = {"case": edit.to_json(), "verdict": list(verdict)}
    row.update(last_try=step.last_try)
    return verdict


def _ask_the_model(hunt: Hunt, edit: Case) -> Verdict:
    if hunt.target == Target.ENDPOINT:
        return ask_at_once(hunt.target_name, edit)
    arguments = {"hunt_id": hunt.pk, "case": edit.to_json()}
    return Verdict(*ask("judge_edit", arguments, PATIENCE_SECONDS))
