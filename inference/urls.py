from django.urls import path

from inference import api, views
from inference.cascade.views import cascade_api, cascade_page
from inference.combining import views as source_views
from inference.guard.views import guard_api, guard_page
from inference.onnx import views as onnx_views
from inference.prompting import api as prompt_api
from inference.prompting import endpoint_views
from inference.prompting import views as prompt_views

urlpatterns = [
    path("p/<str:name>/model/", views.model_page, name="model"),
    path("p/<str:name>/model/finetune/", views.start_finetuning, name="finetune"),
    path("p/<str:name>/model/encoder/", views.change_encoder, name="model-encoder"),
    path("p/<str:name>/model/kind/", views.change_kind, name="model-kind"),
    path("p/<str:name>/model/<int:version>/download/", views.download_model, name="download-model"),
    path("p/<str:name>/model/onnx/", onnx_views.onnx_page, name="onnx"),
    path("p/<str:name>/model/onnx/download/", onnx_views.download, name="download-onnx"),
    path("api/projects/<str:name>/model/onnx", onnx_views.onnx_api, name="api-onnx"),
    path("api/projects/<str:name>/model/onnx/file", onnx_views.file_api, name="api-onnx-file"),
    path("api/projects/<str:name>/predict", api.predict, name="api-predict"),
    path("api/projects/<str:name>/model", api.model_in_use, name="api-model"),
    path("p/<str:name>/model/sources/", source_views.sources_page, name="sources"),
    path("p/<str:name>/model/sources/<int:source_id>/", source_views.change_source, name="source"),
    path("api/projects/<str:name>/sources", source_views.sources_api, name="api-sources"),
    path("api/projects/<str:name>/sources/<int:source_id>", source_views.source_api, name="api-source"),
    path("p/<str:name>/model/confidence/", views.calibration_page, name="calibration"),
    path("p/<str:name>/model/cascade/", cascade_page, name="cascade"),
    path("p/<str:name>/model/guard/", guard_page, name="guard"),
    path("api/projects/<str:name>/calibration", api.calibration, name="api-calibration"),
    path("api/projects/<str:name>/cascade", cascade_api, name="api-cascade"),
    path("api/projects/<str:name>/guard", guard_api, name="api-guard"),
    path("p/<str:name>/model/prompting/", prompt_views.prompting, name="prompting"),
    path("p/<str:name>/model/prompting/stop/", prompt_views.stop, name="stop-prompting"),
    path("p/<str:name>/model/prompting/report/", prompt_views.report, name="prompt-report"),
    path("p/<str:name>/model/prompting/resume/", prompt_views.resume, name="resume-prompting"),
    path("endpoints/", endpoint_views.endpoints, name="endpoints"),
    path("endpoints/<slug:endpoint>/", endpoint_views.endpoints, name="endpoint"),
    path("api/projects/<str:name>/prompt/resume", prompt_api.resume, name="api-prompt-resume"),
    path("api/projects/<str:name>/prompt", prompt_api.prompt, name="api-prompt"),
    path("api/projects/<str:name>/prompt/try", prompt_api.try_out, name="api-prompt-try"),
    path("api/projects/<str:name>/prompt/start", prompt_api.start, name="api-prompt-start"),
    path("api/projects/<str:name>/prompt/stop", prompt_api.stop, name="api-prompt-stop"),
    path("api/projects/<str:name>/prompt/report", prompt_api.report, name="api-prompt-report"),
]
