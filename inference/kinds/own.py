"""One of a project's models, of any kind, as a source."""

from collections.abc import Mapping, Sequence

from corpus.tasks import scheme_of, task_of
from inference.arrays import Text
from inference.kinds import KINDS
from inference.models import Model
from inference.sources.base import Case, Source, Verdict, as_sentence, decoded
from jobs.errors import Refusal
from jobs.progress import Progress


class OwnClassifier(Source):
    def __init__(self, model: Model, numbers: Mapping[str, int] | None = None) -> None:
        """`numbers` keeps the names that labels had earlier, whatever they have been renamed to."""
        super().__init__(str(model))
        self.model = model
        self.scheme, self.numbers = scheme_of(model.project), numbers

    def ask(self, cases: Sequence[Case], progress: Progress) -> list[Verdict | None]:
        return [
            decoded(self.scheme, codes, chances, self.numbers)[place]
            for _, place, codes, chances in self.read(cases, progress)
        ]

    def read(
        self, cases: Sequence[Case], progress: Progress
    ) -> list[tuple[Text, int, list[int], list[float]]]:
        """Each case as a sentence, with the place of its word and every word's code and probability."""
        model, kind = self.model, KINDS[self.model.kind]
        if not kind.labels_new_text:
            raise Refusal(f"{model} cannot be asked for the label of new text.")
        if any((case.span is not None) != task_of(model.project).marks_words for case in cases):
            raise Refusal(f"{model} labels {model.project.task}, so it cannot judge these.")
        if not cases:
            return []
        placed = [as_sentence(case) for case in cases]
        results = kind.read(model, [sentence for sentence, _ in placed], progress)
        return [(*where, *result) for where, result in zip(placed, results, strict=True)]
