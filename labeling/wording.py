"""The promise in plain words, the same on every page and in the certificate."""

from corpus.models import Project, Task
from corpus.scheme import Scheme
from corpus.templatetags.figures import level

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
