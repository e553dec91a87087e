from django.urls import include, path

from labeling.batches import api, views

pages = [
    path("", views.batches, name="batches"),
    path("<int:file_id>/check/", views.check, name="check-batch"),
    path("<int:file_id>/dismiss/", views.dismiss_alarm, name="dismiss-alarm"),
    path("<int:file_id>/export/", views.export, name="download-batch"),
    path("topics/<int:topic_id>/", views.topic, name="topic"),
]

urlpatterns = [
    path("p/<str:name>/batches/", include(pages)),
    path("api/projects/<str:name>/batches", api.batches, name="api-batches"),
    path("api/projects/<str:name>/batches/<int:file_id>", api.batch, name="api-batch"),
    path("api/projects/<str:name>/batches/<int:file_id>/export", api.export, name="api-batch-export"),
    path("api/projects/<str:name>/topics/<int:topic_id>", api.topic, name="api-topic"),
]
