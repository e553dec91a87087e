from django.contrib.auth import views as auth
from django.urls import include, path

from corpus.views import accounts, api, projects, team, uploads

urlpatterns = [
    path("sign-in/", auth.LoginView.as_view(form_class=accounts.SignInForm), name="login"),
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
    path("", include("corpus.webhooks.urls")),
    path("api/tokens", api.tokens, name="api-tokens"),
    path("api/tokens/<int:token_id>", api.revoke_token, name="api-token"),
    path("api/projects/<str:name>/members", api.members, name="api-members"),
    path("api/projects/<str:name>/members/<int:member_id>", api.one_member, name="api-member"),
    path("api/projects/<str:name>/invitations", api.invitations, name="api-invitations"),
    path("api/projects/<str:name>/jobs", api.jobs, name="api-jobs"),
    path("api/projects/<str:name>/jobs/<int:job_id>", api.job, name="api-job"),
]
