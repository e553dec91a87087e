"""A prompt as a classifier, which answers in the project's label names and spends its run's budget."""

from collections.abc import Iterator, Mapping, Sequence

from django.db.models import QuerySet

from corpus.models import Sentence, SourceOpinion
from corpus.tasks import scheme_of
from inference.sources.base import Case, Source, Verdict, as_sentence, decoded
from inference.sources.language.models import Run
from inference.sources.language.prompter import Prompter
from inference.sources.language.reading import source_of
from jobs.progress import Progress


class PromptedClassifier(Source):
    def __init__(self, run: Run, numbers: Mapping[str, int] | None = None) -> None:
        super().__init__(run.recipe.title)
        self.run, self.scheme, self.numbers = run, scheme_of(run.project), numbers

    def ask(self, cases: Sequence[Case], progress: Progress) -> list[Verdict | None]:
        self.run.refresh_from_db(fields=["tokens", "terms"])  # others spend the same budget
        placed = [as_sentence(case) for case in cases]
        answers = Prompter(self.run, progress, is_own=False).hear([text for text, _ in placed], progress)
        verdicts: list[Verdict | None] = []
        for heard, (_, place) in zip(answers, placed, strict=True):
            sure = None if heard.chances is None or heard.is_bare else [float(heard.chances.max())]
            said = decoded(self.scheme, heard.codes or [], sure, self.numbers)
            verdicts.append(said[place] if said else None)
        return verdicts

    def already_said(self) -> Iterator[tuple[int, list[Verdict | None]]]:
        """By sentence id, the answers that have been paid for. They are stored only for the latest run."""
        opinions = SourceOpinion.objects.filter(source=source_of(self.run), sentence__in=answered(self.run))
        for pk, codes, confidences in opinions.values_list("sentence", "codes", "confidences"):
            yield pk, decoded(self.scheme, codes, confidences, self.numbers)


def answered(run: Run) -> QuerySet[Sentence]:
    return Sentence.objects.filter(pk__in=run.readings.exclude(chances=None).values("sentence"))
