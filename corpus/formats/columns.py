"""Which column holds the text and which the label: the user's choice, then names, then values."""

from collections.abc import Mapping, Sequence

from corpus.formats import names, values
from corpus.formats.textfile import TextFile, quoted

Sample = Mapping[str, Sequence[str]]
PROSE_WORDS = 2.5


def listed(columns: Sequence[str]) -> str:
    return ", ".join(map(quoted, columns[:12])) + (" and more" if len(columns) > 12 else "")


def chosen_column(file: TextFile, columns: Sequence[str], choice: str, option: str) -> str:
    """The column that the user named, in any case, or numbered from 1."""
    if choice in columns:
        return choice
    by_number = {str(number): column for number, column in enumerate(columns, 1)}
    found = names.find(columns, [names.plain(choice)]) or by_number.get(choice.strip())
    if found is None:
        raise file.refusal(None, f"{option} {quoted(choice)} is not among its columns: {listed(columns)}")
    return found


def label_by_name(sample: Sample) -> str | None:
    if found := names.find(sample, names.LABEL):
        return found
    repeating = [column for column in _undescriptive(sample) if values.are_categories(sample[column])]
    compound = [column for column in repeating if names.plain(column).split("_")[-1] in names.LABEL]
    if len(compound) == 1:
        return compound[0]
    # A score of 0.93 is a measurement, however often it repeats.
    whole = [name for name in sample if all(value.strip().isalnum() for value in values.filled(sample[name]))]
    return names.find([name for name in whole if name in repeating or len(sample[name]) < 10], names.RATING)


def label_candidates(sample: Sample, has_names: bool) -> list[str]:
    """Columns whose values could be labels."""
    columns = _undescriptive(sample)
    repeating = [column for column in columns if values.are_categories(sample[column])]
    if repeating or has_names:
        return [column for column in repeating if len(set(values.filled(sample[column]))) > 1] or repeating
    # With few rows or many labels little repeats, but a short word beside each text is still its label.
    return [
        column
        for column in columns
        if 0 < values.mean_words(sample[column]) < PROSE_WORDS
        and (len(sample[column]) < 20 or len(set(sample[column])) < 0.95 * len(sample[column]))
    ]


def label_hint(candidates: Sequence[str]) -> str:
    return f"no labels were read; if they are in {listed(candidates)}, say so with --label-column"


def text_by_name(sample: Sample) -> str | None:
    worded = [
        column
        for column, cells in sample.items()
        if not cells or (values.are_mostly_filled(cells) and not values.are_numbers(cells))
    ]
    return names.find(sample, names.TEXT[:1]) or names.find(worded, names.TEXT)


def text_by_values(file: TextFile, line: int, sample: Sample) -> str | None:
    """The one column of prose. None means a table, which has no such column."""
    length = {column: values.mean_words(cells) for column, cells in sample.items()}
    worded = sorted((column for column in sample if length[column]), key=lambda column: -length[column])
    varied = [column for column in worded if not values.are_categories(sample[column])]
    prose = [column for column in varied or worded if length[column] >= PROSE_WORDS]
    if not prose and len(sample) <= 2:
        prose = varied or worded
    rivals = [column for column in prose if length[column] * 1.5 > length[prose[0]]]
    if len(rivals) > 1:
        fix = "choose one with --text-column, or use --format text for a document a line"
        raise file.refusal(line, f"the text could be in {listed(rivals)}; {fix}")
    return prose[0] if prose else None


def without(sample: Sample, *columns: str | None) -> Sample:
    return {column: cells for column, cells in sample.items() if column not in columns}


def _undescriptive(sample: Sample) -> list[str]:
    return [column for column in sample if names.METADATA.isdisjoint(names.plain(column).split("_"))]
