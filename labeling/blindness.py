"""What Browse and its editor must hide, so that blind answers stay blind."""

from corpus.models import Origin, Project, Sentence
from labeling.models import BLIND
from labeling.queue import is_auditing


class Blinds:
    def __init__(self, project: Project) -> None:
        self.is_auditing = is_auditing(project)
        asked_again = project.tickets.filter(purpose__in=BLIND).exclude(sentence__origin="")
        self.asked_again = set(asked_again.values_list("sentence_id", flat=True))

    def hide_prediction(self, sentence: Sentence) -> bool:
        """In an audit even on answered draws, or people could change their answers to match."""
        return (
            self.is_auditing or sentence.pk in self.asked_again or (sentence.held_out and not sentence.origin)
        )

    def hide_labels(self, sentence: Sentence) -> bool:
        return sentence.pk in self.asked_again or (self.is_auditing and sentence.origin == Origin.MODEL)
