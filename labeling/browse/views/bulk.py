"""Pages that act on everything that Browse's filters find. The filters stay in the query string."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from corpus.access import project_view
from corpus.models import Member, Project, Role
from corpus.pages import project_page, refusal_as_message
from corpus.scheme import Scheme
from corpus.schemes import scheme_of
from jobs.overview import noteworthy
from labeling.browse import bulk, slices, term_lists
from labeling.browse.finding import Filters
from labeling.browse.forms import AssignForm, FilterForm, RuleForm
from labeling.browse.models import Batch
from labeling.browse.rules import make_rule
from labeling.browse.showing import Display
from labeling.queue import assigning

BATCHES_SHOWN = 30


def _filtered(request: HttpRequest, scheme: Scheme) -> tuple[Filters, dict[str, Any]]:
    form = FilterForm(request.GET, scheme)
    if (filters := form.filters()) is None:
        raise Http404("Browse has no such filter.")
    return filters, {"search": filters.search, "narrowing": form.narrowing()}


def _counted(project: Project, count: int) -> str:
    return f"{count:,} {project.unit}{pluralize(count)}"


@project_view(Role.REVIEWER)
def label_matches(request: HttpRequest, member: Member) -> HttpResponse:
    project, scheme = member.project, scheme_of(member.project)
    filters, context = _filtered(request, scheme)
    posted = request.POST.copy() if request.method == "POST" else None
    with refusal_as_message(request):
        if posted is not None and "file" in request.FILES:
            # The file's terms join the box, where they can be corrected.
            uploaded = term_lists.text_of(request.FILES.getlist("file")[0])
            posted["terms"] = "\n".join(filter(None, [request.POST.get("terms", "").strip(), uploaded]))
    form = RuleForm(posted, scheme=scheme, has_search=bool(filters.search))
    with refusal_as_message(request):
        if form.is_valid():
            given = form.cleaned_data
            entries = term_lists.entries_in(given.get("terms", ""), scheme)
            rule = make_rule(
                project, filters, entries, given["give"], given["match_case"], given["overwrite"]
            )
            if "apply" in request.POST:
                batch = bulk.start(project, member.user, rule)
                if batch.state == Batch.State.DONE:
                    messages.success(
                        request, f"Labelled {_counted(project, batch.counts.get('labelled', 0))}."
                    )
                return redirect("bulk-label", project.name)
            preview, display = (
                bulk.preview(project, member.user, rule),
                Display(project, scheme, filters.search),
            )
            samples = [display(one.sentence, one.codes) for one in preview.samples]
            context |= {"preview": preview, "samples": samples}
    batches = project.batches.select_related("user").defer("rule").order_by("-pk")[:BATCHES_SHOWN]
    jobs = [job for job in noteworthy(project.subject) if job["title"].startswith(("Labelling", "Undoing"))]
    context |= {"form": form, "batches": batches, "jobs": jobs, "is_busy": any(job["active"] for job in jobs)}
    return project_page(request, member, "Browse", "browse/bulk.html", **context)


@require_POST
@project_view(Role.REVIEWER)
def undo(request: HttpRequest, member: Member, batch_id: int) -> HttpResponse:
    with refusal_as_message(request):
        bulk.undo(get_object_or_404(member.project.batches, pk=batch_id))
    return redirect("bulk-label", member.project.name)


@project_view(Role.REVIEWER)
def assign(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    filters, context = _filtered(request, scheme_of(project))
    form = AssignForm(request.POST if request.method == "POST" else None, project)
    with refusal_as_message(request):
        if form.is_valid():
            name = form.cleaned_data["person"]
            person = project.members.get(user__username=name).user
            if "return" in request.POST:
                count = assigning.unassign(project, person)
                messages.success(request, f"Took {_counted(project, count)} back from {name}.")
            else:
                count = slices.assign_slice(member, person, filters, form.cleaned_data["limit"])
                messages.success(request, f"Assigned {_counted(project, count)} to {name}.")
            return redirect(request.get_full_path())
    context |= {"form": form, "assignments": slices.assignments(project)}
    return project_page(request, member, "Browse", "browse/assign.html", **context)
