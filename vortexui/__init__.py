"""The Django project: settings, URLs, the Celery app and the `vortexui` command."""

import traces  # noqa: F401  # its table of moved names covers this package too
