"""The Confidence, Cascade and Guard pages. They read stored results, and leave the work to jobs."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from corpus.access import project_view
from corpus.models import Member, Role, Task
from corpus.pages import refusal_as_message
from inference.calibration.cascades import cascade_of, describe_cascade, start_cascade
from inference.calibration.comparing import BEST, comparison_of, method_of, start_comparison
from inference.calibration.core.bound import fewest_trials
from inference.calibration.core.names import FEWEST_SENTENCES
from inference.calibration.episode_rows import EpisodeOptions
from inference.calibration.forms import CascadeForm, GuardForm
from inference.calibration.guarding import start_guard
from inference.calibration.models import Guard, calibration_of
from inference.calibration.report import method_rows, risk_chart
from inference.imported.said import has_predictions
from inference.kinds import gives_one_label, has_choice_of_model, labels_new_text
from inference.models import current_model
from inference.pages import model_tab

GUARDS_SHOWN = 10
PLAN_TITLES = {
    "alone": "The model alone",
    "bounded": "The cascade",
    "unbounded": "A cascade with no safety margin",
}


@project_view(Role.OWNER)
def calibration_page(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    if request.method == "POST":
        with refusal_as_message(request):
            start_comparison(project, request.POST.get("method", BEST))
        return redirect(request.path)
    model, (comparison, compared) = current_model(project), comparison_of(project)
    rows = method_rows(comparison, method_of(model)) if comparison else []
    return model_tab(
        request,
        member,
        "inference/calibration.html",
        applies=has_choice_of_model(project),
        model=model,
        item="word" if project.task == Task.WORDS else "document",
        fewest=FEWEST_SENTENCES,
        comparison=comparison,
        compared=compared,
        rows=rows,
        used=next((row for row in rows if row["is_used"]), None),
        insisted=calibration_of(project).insisted,
        risk_chart=comparison and risk_chart(comparison, method_of(model)),
    )


@project_view(Role.OWNER)
def cascade_page(request: HttpRequest, member: Member) -> HttpResponse:
    project, cascade = member.project, cascade_of(member.project)
    form = CascadeForm(member.user, request.POST if request.method == "POST" else None, cascade)
    if form.is_valid():
        with refusal_as_message(request):
            start_cascade(project, form.stages(), *form.bound())
            return redirect(request.path)
    model = current_model(project)
    result = describe_cascade(cascade) if cascade else None
    plans = (
        [{"title": title} | result["plans"][name] for name, title in PLAN_TITLES.items()] if result else []
    )
    for row in plans + (result["stages"] if result else []):
        row |= {"millions": row["macs"] / 1e6, "milliseconds": row["seconds"] * 1000}
    return model_tab(
        request,
        member,
        "inference/cascade.html",
        applies=gives_one_label(project),
        model=model,
        can_build=model and labels_new_text(model.kind),
        has_predictions=has_predictions(project),
        needed=fewest_trials(),
        form=form,
        result=result,
        plans=plans,
        saved=1 - plans[1]["macs"] / plans[0]["macs"] if plans and plans[0]["macs"] else None,
    )


@project_view(Role.OWNER)
def guard_page(request: HttpRequest, member: Member) -> HttpResponse:
    form = GuardForm(request.POST, request.FILES) if request.method == "POST" else GuardForm()
    if form.is_valid():
        with refusal_as_message(request):
            file, options = form.cleaned_data["file"], EpisodeOptions.of(form.cleaned_data)
            start_guard(member.project, member.user, file, options, *form.bound())
            return redirect(request.path)
    guards = list(Guard.objects.filter(project=member.project).order_by("-pk")[:GUARDS_SHOWN])
    confidence = 1 - guards[0].report["delta"] if guards else None
    return model_tab(
        request,
        member,
        "inference/guard.html",
        form=form,
        guards=guards,
        confidence=confidence,
        needed=fewest_trials(),
    )
