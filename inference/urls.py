from django.urls import path

from inference import views

urlpatterns = [
    path("p/<str:name>/model/", views.model_page, name="model"),
    path("p/<str:name>/model/finetune/", views.start_finetuning, name="finetune"),
]
