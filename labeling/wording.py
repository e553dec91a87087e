"""The promise, and the reason for each phase, in plain words."""

from corpus.models import Origin, Project, Task
from corpus.scheme import Scheme
from corpus.templatetags.figures import level
from labeling.models import Promise

NO_MODEL = "There is no model yet, so the queue is random."
SHALLOW = "The queue holds what the model is least sure of and has seen fewest examples of."
FULL_DEPTH = "Everything undecided has reached full depth, so only the riskiest are left to review."
STOPPED_PAYING = (
    "More examples no longer save more work than they cost, so only the riskiest are left to review."
)
LABEL_THE_REST = "With the model as it is, labelling the rest costs less than an audit would."
AUDITING = "The rest looks good enough. A blind random sample is testing that."

TRUTH = "Right means what this project's annotators say when they label without seeing the model's guess."


def promise_in_words(project: Project, scheme: Scheme, promise: Promise) -> str:
    share, things = level(promise.level), project.task
    if project.multilabel:
        claim = (
            f"at least {share} of the labels given to documents are right (precision), "
            f"and at least {share} of those that should be given are found (recall)"
        )
    elif project.task == Task.OUTPUTS:
        claim = f"at least {share} of the outputs match exactly what a person would write"
    elif scheme.background is None:
        claim = f"at least {share} of the {things} have the right label"
    else:
        things += ", and of whole spans," if promise.exact_spans and project.spans else ""
        background = scheme.background.name
        marked = "given a label" if background == "O" else f"labelled other than {background}"
        claim = (
            f"at least {share} of {things} {marked} are right (precision), "
            f"and at least {share} of the true ones are found (recall)"
        )
    imports = ""
    if project.sentences.filter(origin=Origin.IMPORTED, size__gt=0).exists():
        imports = (
            " This takes imported labels as right."
            if promise.trust_imports
            else " This leaves out imported labels."
        )
    return f"With {level(promise.confidence)} confidence, {claim}.{imports}"
