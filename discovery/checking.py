"""Checking any model against a regression suite."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from corpus.models import Project
from corpus.projects import find_project
from corpus.tasks import fold, scheme_of
from discovery.findings import suite_entries
from discovery.hunts import require_prompt
from discovery.models import SOMETHING_ELSE, Hunt, Target
from inference.kinds.own import OwnClassifier
from inference.models import require_model, versions_of
from inference.sources import source_named
from inference.sources.base import Case, Source, Verdict, absence_of
from inference.sources.imported import PredictionsFile
from inference.sources.language.prompted import PromptedClassifier
from jobs.errors import Refusal
from jobs.progress import Progress

# How a command names a model: what follows each word, and what that is.
SORTS = {
    "huggingface": ("NAME", "a Hugging Face classifier or its folder"),
    "endpoint": ("NAME", "one of LEADLINE_MODEL_ENDPOINTS"),
    "project": ("NAME", "a project's latest model, or NAME@VERSION"),
    "prompt": ("PROJECT", "a project's prompted language model"),
    "predictions": ("FILE", "text, prediction and confidence"),
}
IN_DATABASE = {"project", "prompt"}
# From a model's folded label to the suite's.
Names = Mapping[str, str]


class SuiteTest(NamedTuple):
    id: str
    case: Case
    label: str
    critical: str
    threshold: float

    def outcome(self, verdict: Verdict) -> str:
        """Whatever the wrong label is called, so that a model cannot pass by spelling it another way."""
        verdict = verdict.about(self.critical)
        if self._accepts(fold(verdict.label)):
            return "right"
        return "confident error" if verdict.confidence > self.threshold else "wrong"

    def _accepts(self, given: str) -> bool:
        if given == fold(self.label):
            return True
        if fold(self.critical) in (given, fold(self.label)):
            return False
        return self.takes_any_other or given == fold(absence_of(self.critical))

    @property
    def takes_any_other(self) -> bool:
        """Whether all that is known of its label is that it is not the critical one."""
        return self.label in (SOMETHING_ELSE, absence_of(self.critical))


class Checked(NamedTuple):
    """A model that a suite is put to."""

    source: Source
    title: str
    project: Project | None = None  # whose labels it answers in, if they may have been renamed

    def verdicts(self, tests: Sequence[SuiteTest], renames: Names, progress: Progress) -> list[Verdict]:
        """In the suite's own names."""
        names = _suite_names(self.project, tests, renames) if self.project else [renames] * len(tests)
        verdicts = self.source.verdicts([test.case for test in tests], progress)
        return [said.renamed(partial(_translate, one)) for said, one in zip(verdicts, names, strict=True)]


def model_of(project: Project, target: str, target_name: str = "") -> Checked:
    """The name of the project's own model is its version, or blank for the latest."""
    if target == Target.PROMPT:
        run = require_prompt(project)
        return Checked(PromptedClassifier(run), f"The prompt for {run.recipe.model}", project)
    if target != Target.OWN:
        return Checked(source_named(target, target_name), target_name)
    model = require_model(project)
    if target_name:
        kept = {str(one.version): one for one in versions_of(project).filter(has_files=True)}
        if target_name not in kept:
            raise Refusal(f"{project.name} has no model {target_name}. It keeps these: {', '.join(kept)}.")
        model = kept[target_name]
    return Checked(OwnClassifier(model), f"This project's model {model.version}", project)


def model_named(sort: str, name: str) -> Checked:
    """As a command names it, by one of `SORTS`."""
    if sort == "predictions":
        return Checked(PredictionsFile(Path(name), Path(name).name), Path(name).name)
    if sort == "prompt":
        return model_of(find_project(name), Target.PROMPT)
    if sort == "project":
        project, version = match.groups() if (match := re.fullmatch(r"(.+)@(\d+)", name)) else (name, "")
        return model_of(find_project(project), Target.OWN, version)
    return Checked(source_named(sort, name), name)


def read_renames(pairs: Sequence[str]) -> Names:
    if not all("=" in pair for pair in pairs):
        raise Refusal("--rename takes OLD=NEW, such as LABEL_1=spam.")
    return {fold(old): new for old, _, new in (pair.partition("=") for pair in pairs)}


def check_findings(hunt_id: int, target: str, target_name: str, progress: Progress) -> None:
    """The job behind the check on a page or in the API."""
    hunt = Hunt.objects.get(pk=hunt_id)
    tests = tests_in(suite_entries(hunt))
    model = model_of(hunt.project, target, target_name)
    result = {
        "model": model.title,
        "summary": summary(outcomes_of(tests, model.verdicts(tests, {}, progress))),
    }
    Hunt.objects.filter(pk=hunt_id).update(last_check=result)


def tests_in(entries: Iterable[dict[str, Any]]) -> list[SuiteTest]:
    if tests := [_test(entry, number) for number, entry in enumerate(entries, 1)]:
        return tests
    raise Refusal("There are no findings to check yet.")


def _translate(names: Names, label: str) -> str:
    return names.get(fold(label), label)


def _suite_names(project: Project, tests: Sequence[SuiteTest], renames: Names) -> list[Names]:
    """For each test, what today's labels were called in its hunt. A test's id starts with the hunt's."""
    scheme, found = scheme_of(project), list[Names]()
    hunts = {str(pk): numbers for pk, numbers in project.hunts.values_list("pk", "label_numbers")}
    for test in tests:
        numbers = hunts.get(test.id.partition("-")[0], {})
        # After a merge, one label stands for several old ones, and the test's own come first.
        in_turn = sorted(numbers, key=lambda name: (name == test.label, name == test.critical))
        names = {fold(label.name): old for old in in_turn if (label := scheme.label(2 * numbers[old]))}
        names |= renames
        possible = {fold(_translate(names, label.name)) for label in scheme.labels}
        needed = test.critical if test.takes_any_other else test.label
        if fold(needed) not in possible:
            raise Refusal(
                f"The suite uses the label {needed!r}, which {project.name} does not have. "
                "Translate the project's labels with check_findings --rename."
            )
        found.append(names)
    return found


def outcomes_of(tests: Sequence[SuiteTest], verdicts: Sequence[Verdict]) -> list[str]:
    known = {fold(name) for test in tests for name in (test.label, test.critical)}
    if (chances := verdicts[0].chances) is not None:
        shares_names = {fold(test.critical) for test in tests} <= set(map(fold, chances))
    else:
        shares_names = any(fold(verdict.label) in known for verdict in verdicts)
    if not shares_names:
        raise Refusal(
            f"The model answers with labels such as {verdicts[0].label!r}, and the suite uses "
            f"{tests[0].critical!r} and {tests[0].label!r}. Translate them with check_findings --rename."
        )
    return [test.outcome(verdict) for test, verdict in zip(tests, verdicts, strict=True)]


def summary(outcomes: Sequence[str]) -> str:
    counts = Counter(outcomes)
    return (
        f"Still confident errors: {counts['confident error']:,} of {len(outcomes):,}. "
        f"Wrong, but less sure: {counts['wrong']:,}. Right: {counts['right']:,}."
    )


def read_suite(path: Path) -> list[SuiteTest]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise Refusal(f"{path} cannot be read ({error}).") from error
    tests = []
    for number, line in enumerate(lines, 1):
        try:
            tests += [_test(json.loads(line), number)] if line.strip() else []
        except (ValueError, KeyError, TypeError, IndexError, AttributeError):
            raise Refusal(
                f"{path.name}, line {number}: expected JSON with text, label, critical and threshold."
            ) from None
    if not tests:
        raise Refusal(f"{path.name} has no findings.")
    if len({test.case.span is None for test in tests}) > 1:
        raise Refusal(f"{path.name} mixes findings about words with findings about whole texts.")
    return tests


def _test(row: dict[str, Any], number: int) -> SuiteTest:
    case = Case.from_json(row)
    if not case.text.strip() or (case.span and not case.word):
        raise ValueError
    return SuiteTest(
        str(row.get("id", number)),
        case,
        row["label"].strip(),
        row["critical"].strip(),
        float(row["threshold"]),
    )
