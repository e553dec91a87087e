from django.contrib import admin
from django.urls import include, path

from leadline import sample

admin.site.site_header = admin.site.site_title = "Leadline admin"

urlpatterns = [
    path("", include("corpus.urls")),
    path("", include("inference.urls")),
    path("", include("labeling.urls")),
    path("", include("discovery.urls")),
    path("p/<str:name>/simulate/", sample.start_simulation, name="simulate-sample"),
    path("admin/", admin.site.urls),
]
