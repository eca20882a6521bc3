from django.urls import path
from django.views.generic import RedirectView, TemplateView
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from traces.api import job_imports, site_tools, views

app_name = "api"
router = SimpleRouter()
for prefix, resource in {
    "sites": site_tools.Sites,
    "revisions": views.Revisions,
    "traces": views.Traces,
    "reviews": views.Reviews,
    "deployments": views.Deployments,
    "shares": views.Shares,
    "jobs": views.Jobs,
    "job-imports": job_imports.JobImports,
    "replays": views.Replays,
    "access-checks": views.AccessChecks,
}.items():
    router.register(prefix, resource)

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="api:docs"), name="root"),
    path("docs/", TemplateView.as_view(template_name="api.html"), name="docs"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    *router.urls,
]
