from django.urls import include, path

from discovery.rates import views as rate_views
from discovery.views import compare, desk, review, setup, workers

one_hunt = [
    path("", setup.overview, name="hunt"),
    path("end/", setup.end, name="hunt-end"),
    path("work/", desk.work, name="hunt-work"),
    path("vote/", desk.work, {"votes": True}, name="hunt-vote"),
    path("findings/", review.findings, name="findings"),
    path("findings/<int:step_id>/", review.decide, name="hunt-decide"),
    path("download/<str:what>", review.download_findings, name="hunt-download"),
    path("scores/", review.upload_scores, name="hunt-scores"),
    path("themes/", rate_views.themes, name="hunt-themes"),
    path("to-labelling/", review.send_to_labelling, name="hunt-to-labelling"),
    path("fix/", review.fix, name="hunt-fix"),
    path("compare/", compare.compare, name="hunt-compare"),
    path("compare/suite.jsonl", compare.download_suite, name="hunt-suite"),
    path("workers/", workers.workers, name="hunt-workers"),
]

urlpatterns = [
    path("p/<str:name>/hunts/", setup.hunt_list, name="hunts"),
    path("p/<str:name>/hunts/new/", setup.new_hunt, name="new-hunt"),
    path("p/<str:name>/hunts/<int:hunt_id>/", include(one_hunt)),
    path("api/projects/<str:name>/", include("discovery.api.urls")),
]
