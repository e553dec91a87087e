"""What the pages of the Model tab share."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse

from corpus.charts import Points, line_chart, share
from corpus.models import Member
from corpus.pages import project_page
from jobs.overview import noteworthy

FEWEST_FOR_A_DOT = 5  # fewer guesses would show only luck


def model_tab(request: HttpRequest, member: Member, template: str, **context: Any) -> HttpResponse:
    jobs = noteworthy(member.project.subject)
    is_busy = any(job["active"] for job in jobs)
    return project_page(request, member, "Model", template, jobs=jobs, is_busy=is_busy, **context)


def reliability_chart(curves: Mapping[str, Points], whose: str = "the model") -> dict[str, Any]:
    title = f"How often {whose} was right, by how sure it said it was"
    series = {**curves, "A perfect match": [(0, 0), (1, 1)]}
    return line_chart(title, "how sure it said it was", series, share, share, marked=True)


def reliability_curve(bins: Iterable[dict[str, Any]]) -> Points:
    """Of `measures.reliability_bins`."""
    return [(row["claimed"], row["right"]) for row in bins if row["rows"] >= FEWEST_FOR_A_DOT]
