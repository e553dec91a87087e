from corpus.models.documents import Document, Evidence, Origin, Sentence, SourceFile, Upload
from corpus.models.opinions import SourceKind, SourceOpinion, StoredSource
from corpus.models.projects import (
    NAME_RULE,
    Invitation,
    Label,
    MarkGroup,
    Member,
    Output,
    Project,
    QueueBy,
    Role,
    Task,
)
from corpus.models.transfers import Pull, Receipt, Sighting

__all__ = [
    "NAME_RULE",
    "Document",
    "Evidence",
    "Invitation",
    "Label",
    "MarkGroup",
    "Member",
    "Origin",
    "Output",
    "Project",
    "Pull",
    "QueueBy",
    "Receipt",
    "Role",
    "Sentence",
    "Sighting",
    "SourceFile",
    "SourceKind",
    "SourceOpinion",
    "StoredSource",
    "Task",
    "Upload",
]
