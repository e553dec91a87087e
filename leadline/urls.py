from django.contrib import admin
from django.urls import include, path

from leadline import failures, monitoring, sample

admin.site.site_header = admin.site.site_title = "Leadline admin"
handler400 = failures.bad_request
handler404 = failures.not_found
handler500 = failures.server_error

urlpatterns = [
    path("", include("corpus.urls")),
    path("", include("corpus.signon.views")),
    path("", include("inference.urls")),
    path("", include("labeling.urls")),
    path("", include("discovery.urls")),
    path("", include("crowd.urls")),
    path("", include("inference.label_studio")),
    path("", include("leadline.visiting")),
    path("", include("leadline.api_docs")),
    path("p/<str:name>/simulate/", sample.start_simulation, name="simulate-sample"),
    path("health", monitoring.health, name="health"),
    path("metrics", monitoring.metrics, name="metrics"),
    path("admin/", admin.site.urls),
]
