"""Push rows to a Leadline server, and pull labels and releases."""

from leadline_client.client import Client
from leadline_client.errors import JobFailed, LeadlineError, NotFound, Refused, Unreachable
from leadline_client.project import Changes, Project, Pushed
from leadline_client.releases import Release
from leadline_client.tables import Row

__all__ = [
    "Changes",
    "Client",
    "JobFailed",
    "LeadlineError",
    "NotFound",
    "Project",
    "Pushed",
    "Refused",
    "Release",
    "Row",
    "Unreachable",
]
