"""Label Studio's JSON: tasks with their annotations and predictions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from corpus.formats import columns, values
from corpus.formats.extras import label_list, objects, single
from corpus.formats.json_rows import Row
from corpus.formats.marks import OWN_FIELD, Marks, Relation, apply_marks, restore_own, restore_words
from corpus.formats.messages import quoted
from corpus.formats.reading import Oddities
from corpus.formats.records import Record
from corpus.formats.spans import Locator, Span
from corpus.formats.tool_reading import Group, ToolReading, person, report_mismatches, with_meta

# Label Studio numbers its tasks afresh, so our id travels with the data.
ID_FIELD = "leadline_id"
_TASK_OF_KIND = {"labels": "words", "choices": "documents", "taxonomy": "documents", "rating": "documents"}
_TASK_OF_KIND["textarea"] = "outputs"
RESULTS_SURVEYED = 500


def is_label_studio(row: Row) -> bool:
    parts = {"annotations", "completions", "predictions"}
    return isinstance(row.get("data"), dict) and (
        not parts.isdisjoint(row) or row.keys() <= {"id", "data", "meta", OWN_FIELD}
    )


def _control(result: Row) -> tuple[str, str | None]:
    """The name that the user gave a result's control, and the task that its values suit."""
    kind, value, name = result.get("type"), result.get("value"), result.get("from_name")
    task = _TASK_OF_KIND.get(kind) if isinstance(kind, str) and isinstance(value, dict) else None
    is_of_a_region = isinstance(value, dict) and "start" in value
    return name if isinstance(name, str) else "label", task if is_of_a_region == (task == "words") else None


def _dicts(given: Any) -> list[Row]:
    return [one for one in given if isinstance(one, dict)] if isinstance(given, list) else []


class LabelStudioReading(ToolReading):
    format = "label-studio"

    def _recognise(self) -> None:
        rows = self._sample()
        self._choose_text(
            {key: value for key, value in data.items() if key != ID_FIELD}
            for data in _dicts([row.get("data") for row in rows])
        )
        controls = self._controls()
        self.columns += [name for name in controls if name not in self.columns]
        if choice := self.options.label_column:
            self.label_column = columns.chosen_column(self.file, list(controls), choice, "--label-column")
        elif choice is None:
            for task in (self.task or self.options.task, "words", "documents", "outputs"):
                self.label_column = self.label_column or next(
                    (n for n in controls if controls[n] == task), None
                )
        self.task = controls.get(self.label_column or "", self.task)
        # Several controls for spans make one layer, unless the user has picked one.
        self._reads_all_spans = self.task == "words" and choice is None
        for name, task in controls.items():
            if choice != "" and name != self.label_column and not (self._reads_all_spans and task == "words"):
                self._layout_notes.append(
                    f"{quoted(name)} was kept as metadata; to make it the label, name it with --label-column"
                )

    def _controls(self) -> dict[str, str]:
        """Each control's task, the most used first. Labelled tasks may start far down the file."""
        counts: Counter[tuple[str, str | None]] = Counter()
        for _, row in self._rows():
            for part in ("annotations", "completions", "predictions"):
                for annotation in _dicts(row.get(part)):
                    counts.update(map(_control, _dicts(annotation.get("result"))))
            if counts and counts.total() >= RESULTS_SURVEYED:
                break
        return {name: task for (name, task), _ in counts.most_common(100) if task}

    def _record(self, group: Group, oddities: Oddities) -> Record:
        line, task = group[0]
        data = task["data"] if isinstance(task.get("data"), dict) else {}
        record = self._start(line, data, data.pop(ID_FIELD, task.get("id")))
        locator, people, guess = Locator(record.text), [], None
        others: defaultdict[str, list[Any]] = defaultdict(list)
        if self.options.label_column != "":
            for annotation in (one for _, row in group for one in _annotations(row)):
                if annotation.get("was_cancelled") or annotation.get("skipped"):
                    oddities.add(line, "had been skipped by someone, which gave no labels")
                else:
                    people.append(self._marks(annotation, locator, others))
            if predictions := _dicts(task.get("predictions")):
                guess = self._marks(predictions[-1], locator, defaultdict(list))
        restore_words(record, task.get(OWN_FIELD))
        apply_marks(record, self.task, people, oddities, guess)
        report_mismatches(record, locator, oddities)
        if self.options.label_column != "":
            restore_own(record, task.get(OWN_FIELD))
        record.meta = with_meta(data | others, task.get("meta"))
        return record

    def _marks(self, annotation: Row, locator: Locator, others: dict[str, list[Any]]) -> Marks:
        marks = Marks(_annotator(annotation), is_final=annotation.get("ground_truth") is True)
        marks.score = _score(annotation)
        by_id: dict[str | None, Span] = {}
        links = []
        for result in objects(annotation, "result"):
            (name, task), value = _control(result), result.get("value") or {}
            if result.get("type") == "relation":
                links.append(result)
            elif (
                task is None or task != self.task or not (name == self.label_column or self._reads_all_spans)
            ):
                others[name].append(value)
            elif task == "words":
                for label in label_list(value.get("labels") or []):
                    span = locator.span(value.get("start"), value.get("end"), label, value.get("text"))
                    marks.spans.append(span)
                    by_id.setdefault(single(dict(result), "id"), span)
                    if (score := _score(result)) is not None:
                        marks.scores[span] = score
            else:
                marks.choices = _choices(result["type"], value) or (None if task == "outputs" else [])
                marks.score = _score(result) if marks.score is None else marks.score
        if marks.choices is None and self.multilabel:
            marks.choices = []
        for link in links:
            ends = [by_id.get(single(link, end) or "") for end in ("from_id", "to_id")]
            source, target = reversed(ends) if link.get("direction") == "left" else ends
            for label in label_list(link.get("labels") or []) or [""]:
                if source and target:
                    marks.relations.append(Relation(source, target, label))
                    marks.relations += [Relation(target, source, label)] * (link.get("direction") == "bi")
        return marks


def _annotations(task: Row) -> Iterator[Row]:
    yield from objects(task, "annotations")
    yield from objects(task, "completions")


def _annotator(annotation: Row) -> str:
    given = annotation.get("annotator", annotation.get("completed_by"))
    if isinstance(given, dict):
        given = given.get("email", given.get("id"))
    return person(single({"annotator": given}, "annotator") or "")


def _score(given: Row) -> float | None:
    """Label Studio takes any number as a score, and only some are probabilities."""
    score = given.get("score")
    return values.probability(score, "score") if isinstance(score, int | float) and 0 <= score <= 1 else None


def _choices(kind: str, value: Row) -> list[str]:
    given = value.get("text" if kind == "textarea" else kind)
    given = given if isinstance(given, list) else [given]
    if kind == "textarea":
        return ["\n".join(part for part in given if isinstance(part, str))] if given else []
    return label_list([" / ".join(label_list(path)) if isinstance(path, list) else path for path in given])
