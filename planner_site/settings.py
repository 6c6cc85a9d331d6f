"""Settings, from the environment or a `.env` file in the working folder."""

import re
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP
from platformdirs import user_data_dir

from planner_site import __version__
from planner_site.home import last_address, secret_key

env = environ.Env()
if Path(".env").is_file():
    env.read_env(".env", encoding="utf-8-sig")

PLANNER_HOME = Path(env.str("PLANNER_HOME", "") or user_data_dir("planner")).expanduser().resolve()
PLANNER_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
PLANNER_URL = (env.str("PLANNER_URL", "") or last_address(PLANNER_HOME)).rstrip("/")
PLANNER_TOOL_MODULES = [name.strip() for name in env.list("PLANNER_TOOL_MODULES", default=[])]
PLANNER_PRIVATE_HOSTS = [host.strip() for host in env.list("PLANNER_PRIVATE_HOSTS", default=[])]
PLANNER_LEASE_SECONDS = env.float("PLANNER_LEASE_SECONDS", 20)
PLANNER_THREADS = env.int("PLANNER_THREADS", 1024)

# --- Models
OPENAI_API_KEY = env.str("OPENAI_API_KEY", "")
OPENAI_BASE_URL = env.str("OPENAI_BASE_URL", "")
PLANNER_MODEL = env.str("PLANNER_MODEL", "")
PLANNER_EMBEDDING_MODEL = env.str("PLANNER_EMBEDDING_MODEL", "")
if PLANNER_EMBEDDING_MODEL and not find_spec("fastembed"):
    raise ImproperlyConfigured("PLANNER_EMBEDDING_MODEL needs the embeddings extra: pip install '.[embeddings]'.")
PLANNER_MODEL_CONTEXT = int(env.str("PLANNER_MODEL_CONTEXT", "") or 0) or None
PLANNER_MODEL_OUTPUT = int(env.str("PLANNER_MODEL_OUTPUT", "") or 0) or None
PLANNER_MODEL_TIMEOUT = float(env.str("PLANNER_MODEL_TIMEOUT", "") or 300)
PLANNER_MODEL_PRICE = tuple(map(Decimal, re.findall(r"\d*\.?\d+", env.str("PLANNER_MODEL_PRICE", "")))) or None
if PLANNER_MODEL_PRICE and len(PLANNER_MODEL_PRICE) != 2:
    raise ImproperlyConfigured("PLANNER_MODEL_PRICE is USD per million tokens in and out, such as 0.15,0.60.")

# --- Tools
PLANNER_WIKIPEDIA_URL = env.str("PLANNER_WIKIPEDIA_URL", "https://en.wikipedia.org").rstrip("/")
TAVILY_API_KEY = env.str("TAVILY_API_KEY", "")
TAVILY_URL = env.str("TAVILY_URL", "https://api.tavily.com").rstrip("/")
BRAVE_API_KEY = env.str("BRAVE_API_KEY", "")
BRAVE_URL = env.str("BRAVE_URL", "https://api.search.brave.com").rstrip("/")
SEARXNG_URL = env.str("SEARXNG_URL", "").rstrip("/")
STORAGES = {
    "default": {
        "BACKEND": env.str("PLANNER_STORAGE", "plans.storage.DurableStorage"),
        "OPTIONS": env.json("PLANNER_STORAGE_OPTIONS", {}),
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# --- Core
DEBUG = False
SECRET_KEY = env.str("SECRET_KEY", "") or secret_key(PLANNER_HOME)
ALLOWED_HOSTS = env.list("ALLOWED_HOSTS", default=["127.0.0.1", "localhost", "[::1]", urlsplit(PLANNER_URL).hostname])
ROOT_URLCONF = "planner_site.urls"
USE_TZ = True
FORMAT_MODULE_PATH = "planner_site.formats"
TIME_ZONE = env.str("TIME_ZONE", "UTC")

INSTALLED_APPS = [
    "planner_site",
    "execution",
    "plans",
    "planner_site.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "django_celery_beat",
    "django_htmx",
    "rest_framework",
    "drf_spectacular_sidecar",
]

# --- Database, broker and files
DATABASES: dict[str, Any]
if DATABASE_URL := env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url_config(DATABASE_URL)}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": PLANNER_HOME / "planner.sqlite3"}}
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["ENGINE"] = "planner_site.sqlite"
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
else:
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
    DATABASES["default"].setdefault("OPTIONS", {}).update(
        pool={"min_size": 1, "max_size": env.int("PLANNER_DATABASE_CONNECTIONS", 20)},
        connect_timeout=10,
        prepare_threshold=5,  # Only the engine's one statement binds on the server, and so gets prepared.
    )

REDIS_URL = env.str("REDIS_URL", "")
CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
CELERY_BROKER_TRANSPORT = None if REDIS_URL else "planner_site.server.broker:Transport"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # Messages only nudge: the sweep makes up for a lost one.
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers.DatabaseScheduler"
CELERY_BEAT_SCHEDULE: dict[str, Any] = {}
CELERY_BEAT_SCHEDULE["sweep-planning"] = {"task": "plans.tasks.sweep_planning", "schedule": 5}

MEDIA_ROOT = PLANNER_HOME / "files"

# --- Pages
PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent  # A wheel holds them inside the package.
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
MIDDLEWARE = [
    "planner_site.operations.probes.ProbeMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
DATA_UPLOAD_MAX_MEMORY_SIZE = 16_000_000  # A plan of 5 MB, once a form has percent-encoded it.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # A step can wait for thousands of others.
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
CSRF_FAILURE_VIEW = "planner_site.errors.stale_form"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

SECURE_CSP = {
    **{name: [CSP.SELF] for name in ("default-src", "form-action")},
    **{name: [CSP.NONE] for name in ("base-uri", "frame-ancestors", "object-src")},
}
if REDIS_URL:
    CHANNEL_LAYERS = {
        "default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
    }

# --- Accounts
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"} for name in ("MinimumLength", "CommonPassword")
]
ACCOUNT_ADAPTER = "planner_site.accounts.passwords.AccountAdapter"
ACCOUNT_FORMS = {"login": "planner_site.accounts.passwords.LoginForm"}
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_PRESERVE_USERNAME_CASING = True
if REDIS_URL:  # The count of failed sign-ins is kept in the cache, which web processes must share.
    CACHES = {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}}

PLANNER_OIDC_ISSUER = env.str("PLANNER_OIDC_ISSUER", "")
PLANNER_OIDC_ROLE = env.str("PLANNER_OIDC_ROLE", "")
if PLANNER_OIDC_ISSUER:
    INSTALLED_APPS += ["allauth.socialaccount", "allauth.socialaccount.providers.openid_connect"]
    SOCIALACCOUNT_ADAPTER = "planner_site.accounts.oidc.OidcAdapter"
    _provider = {
        "provider_id": "sso",
        "name": env.str("PLANNER_OIDC_NAME", "single sign-on"),
        "client_id": env.str("PLANNER_OIDC_CLIENT_ID"),
        "secret": env.str("PLANNER_OIDC_CLIENT_SECRET", ""),
        "settings": {"server_url": PLANNER_OIDC_ISSUER.rstrip("/"), "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider]}}
    # Browsers apply form-action to the redirects after a form, and the provider chooses where those lead.
    del SECURE_CSP["form-action"]

if PLANNER_URL.startswith("https://"):  # Behind one proxy that ends TLS and sets the X-Forwarded headers.
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = ["^metrics"]  # Scrapers come straight to the port.
    SECURE_HSTS_SECONDS = 365 * 86400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    CSRF_TRUSTED_ORIGINS = [f"https://{urlsplit(PLANNER_URL).netloc}"]
    ALLAUTH_TRUSTED_PROXY_COUNT = env.int("PLANNER_PROXIES", 1)

# --- API
PLANNER_API_RATE = env.int("PLANNER_API_RATE", 60_000)  # Calls a minute for each user; 0 for no limit.
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["planner_site.api.guards.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_THROTTLE_CLASSES": ["planner_site.api.guards.RateLimit"],
    "DEFAULT_PARSER_CLASSES": ["planner_site.api.parsing.BoundedJson"],
    "DEFAULT_RENDERER_CLASSES": ["planner_site.api.parsing.JsonReply"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "planner_site.api.parsing.WhateverIsAccepted",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "planner_site.api.errors.as_reply",
    "URL_FORMAT_OVERRIDE": None,
    "DEFAULT_SCHEMA_CLASS": "planner_site.api.reference.ContractSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Planner API",
    "DESCRIPTION": "Turn a goal into a plan, approve it, and run it. Press Authorize and paste a token to try calls.",
    "VERSION": __version__,
    "TAGS": [{"name": name} for name in ("plans", "runs", "approvals", "execute")],  # These come first.
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "POSTPROCESSING_HOOKS": [],
    "COMPONENT_SPLIT_REQUEST": True,
}

# --- Schedules, webhooks, mail and retention
_PERIODS = {"fire_schedules": 5, "send_webhooks": 5, "mail_approvers": 5, "expire_approvals": 5, "prune_runs": 600}
CELERY_BEAT_SCHEDULE |= {
    # A tick that has waited long in the queue is dropped: a later one does the same work.
    name: {"task": f"execution.tasks.{name}", "schedule": seconds, "options": {"expire_seconds": seconds * 6}}
    for name, seconds in _PERIODS.items()
}
EMAIL_URL = env.str("EMAIL_URL", "")
if EMAIL_URL:
    vars().update(env.email_url_config(EMAIL_URL))
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("DEFAULT_FROM_EMAIL", "planner@localhost")

# --- Logs and traces
_exporter = env.str("OTEL_TRACES_EXPORTER", "").lower()
_collector = env.str("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "") or env.str("OTEL_EXPORTER_OTLP_ENDPOINT", "")
PLANNER_TRACING = ("otlp" in _exporter if _exporter else bool(_collector)) and not env.bool("OTEL_SDK_DISABLED", False)
PLANNER_LOG_LEVEL = (env.str("PLANNER_LOG_LEVEL", "") or "WARNING").upper()
PLANNER_LOG_FORMAT = (env.str("PLANNER_LOG_FORMAT", "") or "text").lower()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"},
        "json": {"()": "planner_site.operations.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": PLANNER_LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": PLANNER_LOG_LEVEL},
    # Django's logger has a level of its own, and Celery reports every tick at INFO.
    "loggers": {
        "django": {"level": PLANNER_LOG_LEVEL if PLANNER_LOG_LEVEL != "DEBUG" else "INFO"},
        "celery": {"level": PLANNER_LOG_LEVEL if PLANNER_LOG_LEVEL != "INFO" else "WARNING"},
    },
}
