from django.urls import include, path

from labeling.grouping import api, views

routes = [
    path("groups", api.group_list, name="api-groups"),
    path("groups/merge", api.merge, name="api-merge-groups"),
    path("groups/accept", api.accept, name="api-accept-groups"),
    path("groups/<int:group_id>", api.group, name="api-group"),
    path("groups/<int:group_id>/split", api.split, name="api-split-group"),
]

urlpatterns = [
    path("p/<str:name>/discover/", views.discover, name="discover"),
    path("api/projects/<str:name>/", include(routes)),
]
