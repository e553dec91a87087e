from django.urls import include, path

from inference import api, views

urlpatterns = [
    path("p/<str:name>/model/", views.model_page, name="model"),
    path("p/<str:name>/model/finetune/", views.start_finetuning, name="finetune"),
    path("p/<str:name>/model/kind/", views.change_kind, name="model-kind"),
    path("p/<str:name>/model/<int:version>/download/", views.download_model, name="download-model"),
    path("api/projects/<str:name>/predict", api.predict, name="api-predict"),
    path("api/projects/<str:name>/model", api.model_in_use, name="api-model"),
    path("", include("inference.calibration.urls")),
    path("", include("inference.prompting.urls")),
]
