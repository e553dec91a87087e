"""Asking a run about the documents that it has not read, and collecting what it said."""

import numpy as np

from corpus.models import Sentence
from inference.prompting.drafting import to_ask_about
from inference.prompting.models import Reading, Run
from inference.prompting.prompter import Prompter
from jobs.errors import Refusal

# The first batch is small, so that a prompt that does not work is stopped before it has cost much.
FIRST_BATCH, BATCH = 20, 256


def read_the_rest(prompter: Prompter) -> None:
    run = prompter.run
    unread = to_ask_about(run.project).exclude(pk__in=run.readings.values("sentence")).order_by("lot")
    ids, done = list(unread.values_list("pk", flat=True)), 0
    while done < len(ids):
        prompter.progress("Asking the model", done, len(ids))
        batch = ids[done : done + (BATCH if done else FIRST_BATCH)]
        sentences = list(Sentence.objects.filter(pk__in=batch).only("text").order_by("pk"))
        verdicts = prompter.verdicts([sentence.text for sentence in sentences], done, len(ids))
        unusable = [verdict.said for verdict in verdicts if verdict.chances is None]
        if not (done or run.is_ready) and 2 * len(unusable) > len(verdicts) and not run.readings.exists():
            raise Refusal(
                f"The model named no label for {len(unusable)} of the first {len(verdicts)} documents, "
                "so it was not started. Try the prompt to see what it says, and reword it."
            )
        readings = (
            Reading(
                run=run,
                sentence=sentence,
                chances=None if chances is None else chances.astype("<f4").tobytes(),
                explanation="" if chances is None else said or None,
            )
            for sentence, (chances, said, _) in zip(sentences, verdicts, strict=True)
        )
        Reading.objects.bulk_create(readings, ignore_conflicts=True)
        done += len(batch)


def chances_of(run: Run) -> tuple[np.ndarray, np.ndarray]:
    """The ascending ids of the documents with usable answers, and their [documents, options] chances."""
    rows = list(
        run.readings.exclude(chances=None).order_by("sentence_id").values_list("sentence_id", "chances")
    )
    chances = np.frombuffer(b"".join(packed or b"" for _, packed in rows), "<f4")
    return np.array([pk for pk, _ in rows], dtype=np.int64), chances.reshape(len(rows), len(run.codes))


def unusable_ids(run: Run) -> list[int]:
    return list(run.readings.filter(chances=None).values_list("sentence_id", flat=True))
