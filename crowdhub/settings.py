"""Django settings. What an installation may change comes from the environment: see docs/settings.md."""

from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ

from crowdhub.databases import checked_redis_url, database
from crowdhub.home import home_folder, secret_key
from crowdhub.telemetry import logs
from crowdhub.telemetry.token import checked_token

django_stubs_ext.monkeypatch()  # lets ModelAdmin[Run] and the like be written at run time
env = environ.Env()

HOME = home_folder()
PACKAGE = Path(__file__).resolve().parent
# A wheel carries the pages inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

SECRET_KEY = secret_key(HOME)
DEBUG = env.bool("CROWDHUB_DEBUG", default=False)

PUBLIC_URL = env.str("CROWDHUB_URL", default="").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = PUBLIC_URL.startswith("https://")
if SECURE_SSL_REDIRECT:
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = env.bool("CROWDHUB_HSTS_SUBDOMAINS", default=True)
SECURE_REFERRER_POLICY = "same-origin"  # the address of a task, an invitation or a reset is its secret
PROXIES = [each.strip() for each in env.list("CROWDHUB_PROXIES", default=["127.0.0.1", "::1"] if PUBLIC_URL else [])]

IS_PUBLIC = bool(PUBLIC_URL)  # `serve` also sets it, when it listens beyond loopback
TRUST_EVERY_USER = env.bool("CROWDHUB_TRUST_EVERY_USER", default=False)
PASSWORD_RESET_TIMEOUT = 3 * 3600
OIDC_ISSUER = env.str("CROWDHUB_OIDC_ISSUER", default="")
OIDC_CLIENT_ID = env.str("CROWDHUB_OIDC_CLIENT_ID", default="")
OIDC_CLIENT_SECRET = env.str("CROWDHUB_OIDC_CLIENT_SECRET", default="")
OIDC_NAME = env.str("CROWDHUB_OIDC_NAME", default="your organisation")
OIDC_DOMAINS = [each.strip().lower() for each in env.list("CROWDHUB_OIDC_DOMAINS", default=[])]

SMTP_URL = env.str("CROWDHUB_SMTP_URL", default="")

INSTALLED_APPS = [
    "crowdhub",
    "crowdhub.accounts",
    "workflows",
    "runs",
    "runs.connections",
    "runs.crowd",
    "runs.crowd.platforms.model",
    "runs.crowd.platforms.prolific",
    "runs.flow",
    "runs.money",
    "runs.notifications",
    "runs.schedules",
    "crowdhub.admin_site.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "channels",
    "django_filters",
    "django_q",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]

MIDDLEWARE = [
    "crowdhub.telemetry.middleware.TelemetryMiddleware",
    "crowdhub.security.gate.StreamedBodyMiddleware",
    "crowdhub.security.headers.HeadersMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "crowdhub.security.auditing.AuditMiddleware",
    "crowdhub.accounts.guessing.GuessingMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "crowdhub.outages.OutageMiddleware",
]

DATA_UPLOAD_MAX_NUMBER_FIELDS = 25_000  # a page of 100 items, each with 200 questions
DATA_UPLOAD_MAX_MEMORY_SIZE = 25_000_000  # a workflow at its size limit
RATE_FACTOR = env.float("CROWDHUB_RATE_FACTOR", default=1.0)  # multiplies the limits on one address; 0 lifts them

ROOT_URLCONF = "crowdhub.urls"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["crowdhub.templatetags.assets", "crowdhub.templatetags.components"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

DATABASES = {"default": database(env.str("DATABASE_URL", default=""), HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = checked_redis_url(env.str("REDIS_URL", default=""))

# django-q only carries "there is work": leases, attempts, timeouts and timers are the engine's.
Q_CLUSTER = {
    "name": "default",
    "orm": "default",
    "broker_class": "runs.engine.redis_broker.Broker" if REDIS_URL else "runs.engine.broker.Broker",
    "workers": 2,
    "queue_limit": 2,
    "timeout": 10**8,
    "retry": 10**8 + 1,
    "recycle": 10**9,
    "save_limit": -1,
    "ack_failures": True,
    "scheduler": False,
    "log_level": "WARNING",
}

CHANNEL_LAYERS = {"default": {"BACKEND": "runs.live.memory_layer.Layer", "CONFIG": {"capacity": 10_000}}}
if REDIS_URL:
    CHANNEL_LAYERS = {"default": {"BACKEND": "runs.live.redis_layer.Layer", "CONFIG": {"hosts": [REDIS_URL]}}}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "crowdhub.accounts.tokens.BearerAuthentication",  # first, so that a stranger gets 401 rather than 403
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": [
        "workflows.web.parsers.BoundedJson",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "workflows.web.paging.Pages",
    "EXCEPTION_HANDLER": "workflows.web.api.handle_exception",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "CrowdHub",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/",
    "TAGS": [{"name": name} for name in ("projects", "workflows", "runs")],  # these come first in the reference
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    # Without the default hook, choices stay beside their fields, and two `state` fields need no distinct names.
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enum_id_removal",
        "crowdhub.reference.add_summaries",
    ],
}

LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "sign-in"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]

USE_TZ = True
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static" / "dist"]
WHITENOISE_USE_FINDERS = True  # so that nobody has to run collectstatic
WHITENOISE_AUTOREFRESH = ASSETS != PACKAGE  # a checkout is rebuilt while it serves
WHITENOISE_IMMUTABLE_FILE_TEST = r"^/static/assets/"  # Vite names these by their content

METRICS_TOKEN = checked_token(env.str("CROWDHUB_METRICS_TOKEN", default=""))
LOG_FORMAT = env.str("CROWDHUB_LOG_FORMAT", default="").lower() or "text"
LOGGING = logs.configuration(
    form=LOG_FORMAT,
    level=env.str("CROWDHUB_LOG_LEVEL", default=""),
    secrets=[SECRET_KEY, OIDC_CLIENT_SECRET, METRICS_TOKEN],
    urls=[env.str("DATABASE_URL", default=""), REDIS_URL, SMTP_URL],
)
