from django.contrib.auth import views as auth
from django.urls import path

from corpus.views import accounts, projects, team, uploads

urlpatterns = [
    path("", projects.projects, name="projects"),
    path("sign-in/", auth.LoginView.as_view(), name="login"),
    path("sign-out/", auth.LogoutView.as_view(), name="logout"),
    path("join/<str:token>/", accounts.join, name="join"),
    path("account/", accounts.account, name="account"),
    path("new/", uploads.new_project, name="new-project"),
    path("uploads/<int:upload_id>/", uploads.preview_upload, name="preview"),
    path("p/<str:name>/documents/", uploads.add_documents, name="add-documents"),
    path("p/<str:name>/team/", team.team_page, name="team"),
    path("p/<str:name>/settings/", projects.project_settings, name="settings"),
    path("p/<str:name>/delete/", projects.delete, name="delete-project"),
    path("p/<str:name>/jobs/<int:job_id>/", projects.control_job, name="job"),
]
