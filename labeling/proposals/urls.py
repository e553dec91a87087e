from django.urls import path

from labeling.proposals import api, views

urlpatterns = [
    path("p/<str:name>/labels/proposals/", views.proposals, name="label-proposals"),
    path("p/<str:name>/labels/proposals/<int:proposal_id>/", views.decide, name="decide-label-proposal"),
    path("api/projects/<str:name>/labels/create", api.create, name="api-create-label"),
    path("api/projects/<str:name>/labels/proposals", api.proposals, name="api-label-proposals"),
    path("api/projects/<str:name>/labels/proposals/<int:proposal_id>", api.decide, name="api-label-proposal"),
]
