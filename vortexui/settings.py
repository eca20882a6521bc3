"""Everything that differs between installations comes from the environment; see docs/reference.md."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from vortexui.data_folder import CHECKOUT, data_folder, kept_secret

env = environ.Env()
DATA = data_folder()
ASSETS = CHECKOUT or Path(__file__).resolve().parent

DEBUG = env.bool("VORTEXUI_DEBUG", False)
SECRET_KEY = env.str("VORTEXUI_SECRET_KEY", "") or kept_secret(DATA / "secret-key", 50)
LOAD_EXAMPLE = env.bool("VORTEXUI_EXAMPLE", True)
if env.str("VORTEXUI_SANDBOX", "on").lower() not in ("on", "off"):
    raise ImproperlyConfigured("VORTEXUI_SANDBOX must be on or off.")

PUBLIC_URL = env.str("VORTEXUI_URL", "").rstrip("/")
_public = urlsplit(PUBLIC_URL)
if PUBLIC_URL and (_public.scheme not in ("http", "https") or not _public.hostname or _public.path):
    raise ImproperlyConfigured("VORTEXUI_URL must look like https://vortex.example.org, without a path.")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [_public.hostname])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "traces.server",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "csp",
    "django_ace",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "template_partials",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "traces.server.middleware.basics.refuse_unusable_requests",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "traces.server.middleware.basics.ProxySignIn",
    "traces.server.middleware.basics.redact_for_viewers",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "traces.server.middleware.repeats.act_once",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "traces.server.middleware.navigation.Navigation",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "vortexui.urls"
WSGI_APPLICATION = "vortexui.wsgi.application"
_template_loaders = ["traces.server.web.template_loader.Loader", "django.template.loaders.app_directories.Loader"]
_cached_loader = ("django.template.loaders.cached.Loader", _template_loaders)
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "OPTIONS": {
            "loaders": [("template_partials.loader.Loader", [_cached_loader])],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "traces.server.web.pages.common_context",
            ],
            "builtins": [
                "traces.server.markup",
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
# The few static files are served from where they lie, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True
TIME_ZONE = "UTC"
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 1024**2
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 3000

if _database := env.str("DATABASE_URL", ""):
    if not _database.startswith(("postgres", "sqlite")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres:// or sqlite://.")
    _default: dict[str, Any] = env.db_url_config(_database)
else:
    _default = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(DATA / "vortexui.sqlite3")}
if _default["ENGINE"].endswith("sqlite3"):
    # With WAL alone, a transaction that starts as a reader fails at once when it comes to write.
    _pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON"
    _pragmas += f"; PRAGMA journal_size_limit={64 * 1024**2}"  # or the log stays as large as it has ever been
    _default["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": _pragmas}
DATABASES = {"default": _default | {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}}

QUEUE_FILE = DATA / "queue.sqlite3"
CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or f"sqla+sqlite:///{QUEUE_FILE}"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_TIMEOUT = 1
if CELERY_BROKER_URL.startswith(("redis", "sentinel")):
    # A Redis that hangs still accepts connections. The SQLite transport would refuse these options.
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 2, "socket_connect_timeout": 2, "max_retries": 0}
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1, "interval_start": 0}
CELERY_TASK_QUEUES = {name: {"exchange": name, "routing_key": name} for name in ("quick", "bulk")}
CELERY_TASK_DEFAULT_QUEUE = "quick"
CELERY_TASK_IGNORE_RESULT = True
# The heartbeat thread must live in the process that does the work.
CELERY_WORKER_POOL = "solo"
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "sign-in"
AUTH_HEADER = env.str("VORTEXUI_AUTH_HEADER", "")
TRUSTED_PROXIES = env.list("VORTEXUI_TRUSTED_PROXIES", default=["127.0.0.1", "::1"])
OIDC_ISSUER = env.str("VORTEXUI_OIDC_ISSUER", "").rstrip("/")
OIDC_CLIENT_ID = env.str("VORTEXUI_OIDC_CLIENT_ID", "")
OIDC_CLIENT_SECRET = env.ENVIRON.get("VORTEXUI_OIDC_CLIENT_SECRET", "")  # `env.str` reads a leading $ as a variable
OIDC_SCOPE = env.str("VORTEXUI_OIDC_SCOPE", "openid profile email")
OIDC_ROLE_CLAIM = env.str("VORTEXUI_OIDC_ROLE_CLAIM", "groups")
OIDC_ROLES = {
    role: [value.strip() for value in env.list(f"VORTEXUI_OIDC_{role}S", default=[])]
    for role in ("VIEWER", "EDITOR", "ADMIN")
}
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "django.contrib.auth.backends.RemoteUserBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = 0.25  # hours
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "traces.server.web.proxies.client_address"
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        **{name: ["'none'"] for name in ("default-src", "base-uri", "frame-ancestors")},
        **{name: ["'self'"] for name in ("script-src", "style-src", "connect-src", "form-action")},
        "img-src": ["'self'", "data:"],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "traces.server.accounts.api.HashedTokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["traces.server.accounts.api.HasRole"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "PAGE_SIZE": 50,
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "traces.server.api.errors.handle",
    "URL_FORMAT_OVERRIDE": None,  # `format` chooses the form of an export
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Vortex UI",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",  # the dialect in which pydantic describes documents
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],  # leaves choices in place, where they need no names
}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "filters": {"not_healthz": {"()": "django.utils.log.CallbackFilter", "callback": lambda r: r.status_code != 503}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR", "filters": ["not_healthz"]},
    },
}
