from django.urls import include, path

from corpus.webhooks import api, views

routes = [
    path("webhooks", api.webhooks, name="api-webhooks"),
    path("webhooks/<int:webhook_id>", api.remove, name="api-webhook"),
    path("webhooks/<int:webhook_id>/test", api.send_test, name="api-webhook-test"),
    path("deliveries", api.deliveries, name="api-deliveries"),
    path("deliveries/<int:delivery_id>/retry", api.send_again, name="api-delivery-retry"),
]

urlpatterns = [
    path("p/<str:name>/settings/webhooks/", views.webhooks, name="webhooks"),
    path("webhook-hosts/", views.allowed_hosts, name="webhook-hosts"),
    path("api/projects/<str:name>/", include(routes)),
]
