"""A simulated worker, who goes through a real hunt and sees gold only as their own answers."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from corpus.codes import split_tag
from corpus.formats import ReadOptions
from corpus.gold import match_gold
from corpus.models import Project
from corpus.tasks import fold, scheme_of
from discovery import claims, hunters, hunts, steps
from discovery.models import Action, ClaimStatus, Hunt, Step, Target
from inference.sources.base import absence_of
from jobs.errors import Refusal

# The space keeps it apart from every real account.
SIMULATED_NAME = "simulated worker"
Gold = dict[int, list[str | None]]


def read_gold(project: Project, path: Path, options: ReadOptions | None = None) -> Gold:
    """Each sentence's true labels, by name. Documents are matched by text, then by id or in order."""
    gold: Gold = {}
    has_prefixes = scheme_of(project).spans
    for match in match_gold(project, [path], options):
        if match.tags is not None:
            gold |= match.by_sentence(
                split_tag(tag)[1] if tag and has_prefixes else tag for tag in match.tags
            )
    return gold


def prepare_simulation(project: Project, gold: Gold, critical: str, threshold: float, seed: int) -> Hunt:
    """Call inside `jobs.queue.inline`. A refusal leaves nothing behind."""
    target = Target.IMPORTED if hunts.has_imported_predictions(project) else Target.OWN
    aim: dict[str, Any] = {"critical": critical.strip(), "all_labels": not critical, "threshold": threshold}
    hunt = hunts.create_hunt(project, target, **aim, seed=seed, is_simulated=True)
    if problem := _problem(hunt, gold):
        hunts.delete_hunt(hunt)
        raise Refusal(problem)
    return hunt


def _problem(hunt: Hunt, gold: Gold) -> str:
    places = list(hunt.candidates.values_list("sentence", "word", "sentence__document__key"))
    if not places:
        predicted = ", ".join(label for label, *_ in hunt.survey["labels"][:10])
        return (
            f"No item is predicted as {hunt.critical!r} with confidence above {hunt.threshold:g}. "
            f"The predicted labels are {predicted}."
        )
    for sentence_id, word, key in places:
        if sentence_id not in gold or gold[sentence_id][word or 0] is None:
            return f"The gold file has no label for document {key}."
    used = {fold(name) for names in gold.values() for name in names if name}
    if hunt.critical and fold(hunt.critical) not in used:
        return f"The gold file never uses the label {hunt.critical!r}, so every candidate would be an error."
    return ""


def simulate(
    hunt: Hunt, gold: Gold, count: int, strategy: str, delay: int = 0, drawn_share: float = 0.0
) -> Iterator[dict[str, Any]]:
    """Yield each step. A claim is confirmed `delay` steps after it is made.

    Without a `drawn_share` the strategy takes every step, as a comparison of strategies needs.
    """
    labels = {fold(name): name for names in [*gold.values(), hunt.labels] for name in names if name}
    terms = {"strategy": strategy, "max_steps": count, "labels": list(labels.values())}
    hunts.start(hunt, terms, {"is_open": False})
    user = User.objects.get_or_create(username=SIMULATED_NAME, defaults={"is_active": False})[0]
    hunter = hunters.team_hunter(hunt, user)
    keys = dict(hunt.candidates.values_list("pk", "sentence__document__key"))
    waiting: deque[Step] = deque()
    picks_one = scheme_of(hunt.project).picks_one
    try:
        for number in range(1, count + 1):
            step = steps.next_step(hunter, drawn_share)
            if step is None or (candidate := step.candidate) is None:
                break
            names, critical = gold[candidate.sentence_id], step.aimed.critical
            truths = [
                fold(name or "") for name in (names if candidate.word is None else [names[candidate.word]])
            ]
            action = Action.REJECT if fold(critical) in truths else Action.IDENTIFY
            steps.answer(step, action, label=labels[truths[0]] if picks_one else absence_of(critical))
            waiting.append(step)
            if len(waiting) > delay:
                _confirm(waiting.popleft())
            line = {"step": number, "id": keys[candidate.pk], "action": action.value}
            yield line if candidate.word is None else line | {"word": candidate.word}
    finally:
        for step in waiting:
            _confirm(step)
        hunts.finish(hunt)


def _confirm(step: Step) -> None:
    if step.action == Action.IDENTIFY:
        claims.decide(step, ClaimStatus.CONFIRMED)
