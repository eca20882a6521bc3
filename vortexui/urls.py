from django.urls import include, path

import vortexui.celery  # noqa: F401  (makes ours the app through which services send)

urlpatterns = [path("api/v1/", include("traces.server.api_urls")), path("", include("traces.server.urls"))]
handler500 = "traces.server.web.failures.server_error"
