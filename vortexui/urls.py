from django.urls import include, path

import vortexui.celery  # noqa: F401  (makes ours the app through which services send)

urlpatterns = [path("api/v1/", include("traces.api.urls")), path("", include("traces.web.urls"))]
handler500 = "traces.web.failures.server_error"
