"""What can be announced. An event's fields are its `data`, and none holds a document's text."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Event:
    type: ClassVar[str]
    title: ClassVar[str]


@dataclass(frozen=True)
class ImportFinished(Event):
    type, title = "import.finished", "An import has finished"
    file: int
    name: str
    documents: int
    resent: int


@dataclass(frozen=True)
class ReleaseCreated(Event):
    type, title = "release.created", "There is a new release"
    number: int
    export_sha256: str


@dataclass(frozen=True)
class TopicFound(Event):
    type, title = "topic.found", "A batch has a new topic"
    file: int
    name: str
    topic: str
    documents: int


@dataclass(frozen=True)
class AccuracyAlarm(Event):
    type, title = "accuracy.alarm", "A batch’s accuracy is too low"
    file: int
    name: str
    low: float
    high: float
    expected: float


@dataclass(frozen=True)
class FindingConfirmed(Event):
    type, title = "finding.confirmed", "A hunt has a new finding"
    hunt: int
    claim: int
    label: str


@dataclass(frozen=True)
class Trial(Event):
    type, title = "webhook.test", "Test"


# Those that a webhook can ask for.
TITLES = {
    event.type: event.title
    for event in (ImportFinished, ReleaseCreated, TopicFound, AccuracyAlarm, FindingConfirmed)
}
