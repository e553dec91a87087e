"""The promise, and the reason for each phase, in plain words."""

from corpus.models import Project, Task
from corpus.scheme import Scheme
from corpus.templatetags.figures import level

NO_MODEL = "There is no model yet, so the queue is random."
SHALLOW = "The queue holds what the model is least sure of and has seen fewest examples of."
FULL_DEPTH = "Every undecided word has reached full depth, so only the riskiest are left to review."
STOPPED_PAYING = (
    "More examples no longer save more work than they cost, so only the riskiest are left to review."
)
LABEL_THE_REST = "With the model as it is, labelling the rest costs less than an audit would."
AUDITING = "The rest looks good enough. A blind random sample is testing that."

TRUTH = "Right means what this project's annotators say when they label without seeing the model's guess."


def promise_in_words(project: Project, scheme: Scheme, alpha: float, delta: float, exact_spans: bool) -> str:
    share, things = level(1 - alpha), "words" if project.task == Task.WORDS else "documents"
    if scheme.background is None:
        claim = f"at least {share} of all {things} have the right label"
    else:
        things += ", and of whole spans," if exact_spans and project.spans else ""
        claim = (
            f"at least {share} of {things} labelled other than {scheme.background.name} are right "
            f"(precision), and at least {share} of those that should be are found (recall)"
        )
    return f"With {level(1 - delta)} confidence, {claim}."
