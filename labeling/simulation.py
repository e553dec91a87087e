"""A simulated annotator, who works through the real queue and sees gold only as their own answers."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from django.contrib.auth.models import User

from corpus.formats import ReadOptions
from corpus.gold import match_gold
from corpus.models import Project
from corpus.multilabel import MultilabelScheme
from corpus.outputs import OutputScheme
from corpus.scheme import Scheme
from corpus.schemes import scheme_of
from jobs.errors import Refusal
from jobs.progress import Progress
from jobs.queue import inline
from labeling.answers.saving import submit
from labeling.models import SIMULATED_NAME, Teamwork
from labeling.queue.leasing import lease
from labeling.queue.pacing import keep_moving
from labeling.status import Status

Gold = dict[int, list[int]]


def simulation_key(project: Project) -> str:
    return f"simulate:{project.pk}"


def read_gold(project: Project, paths: Sequence[Path], options: ReadOptions | None = None) -> Gold:
    """Each sentence's true codes. Documents are matched by text, and repeated texts in order."""
    scheme, gold = scheme_of(project), {}
    for match in match_gold(project, paths, options):
        document = match.document
        if match.tags is not None and None not in match.tags:
            gold.update(match.by_sentence(code or 0 for code in scheme.encode(match.tags)))
        elif None in (document.labels if document.labels is not None else [document.label]):
            raise Refusal(
                f"The gold files have no labels for document {document.id}: {document.text[:60]!r}."
            )
    return gold


def simulated_people(count: int) -> list[User]:
    """Accounts that cannot sign in."""
    names = [SIMULATED_NAME, *(f"{SIMULATED_NAME} {number}" for number in range(2, count + 1))]
    return [User.objects.get_or_create(username=name, defaults={"is_active": False})[0] for name in names]


def with_slips(codes: Iterable[int], scheme: Scheme, rate: float, rng: np.random.Generator) -> list[int]:
    """Give each word, with probability `rate`, a label picked at random from the other labels."""
    if isinstance(scheme, MultilabelScheme):
        flipped = (2 * slot - code if rng.random() < rate else code for slot, code in enumerate(codes, 1))
        return [code or 0 for code in scheme.today(list(flipped))]
    if isinstance(scheme, OutputScheme):
        texts = [f"{text} ?" if rng.random() < rate else text for text in scheme.tags(codes)]
        return [code or 0 for code in scheme.encode(texts)]
    tags = []
    for code in codes:
        if rng.random() < rate:
            code = int(rng.choice([2 * label.number for label in scheme.labels if label.number != code // 2]))
        tags.append(scheme.tag(code))
    return [code or 0 for code in scheme.encode(tags)]


def simulate(project: Project, gold: Gold, progress: Progress, slip_rate: float = 0.0) -> Status:
    """Answer until the queue ends. Annotators who slip come as a pair, so that disputes can be settled."""
    people, scheme = (
        simulated_people(max(Teamwork.of(project).overlap, 2 if slip_rate else 1)),
        scheme_of(project),
    )
    rng = np.random.default_rng(project.seed)
    answers = idle = 0
    # Nobody should have to watch it wait for leases that people left behind.
    project.tickets.update(holder=None, expires_at=None)
    with inline(progress):
        keep_moving(project)
        for person in cycle(people):
            if tickets := lease(project, person):
                sentence = tickets[0].sentence
                if sentence.pk not in gold:
                    raise Refusal(f"The gold files have no labels for document {sentence.document.key}.")
                codes = (
                    with_slips(gold[sentence.pk], scheme, slip_rate, rng) if slip_rate else gold[sentence.pk]
                )
                answers, idle = answers + 1, 0
                progress("Labelling", answers, 0)
                submit(project, person, sentence, codes)
                continue
            keep_moving(project)
            idle += 1
            if idle > 2 * len(people):
                break
    return Status(project)
