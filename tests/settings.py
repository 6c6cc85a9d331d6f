"""The real settings, in a fresh data folder and deaf to the developer's own model and services."""

import atexit
import os
import shutil
import tempfile

os.environ["PLANNER_HOME"] = tempfile.mkdtemp(prefix="planner-test-")
atexit.register(shutil.rmtree, os.environ["PLANNER_HOME"], ignore_errors=True)
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ["REDIS_URL"] = ""
# Behind a cache of the model hub this may be set to years, and httpcore2 2.19 overflows past 24 days.
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(os.environ.get("HF_HUB_ETAG_TIMEOUT") or 10), 86_400))

from planner_site.settings import *  # noqa: F403
from planner_site.settings import DATABASES, PLANNER_HOME

OPENAI_API_KEY = OPENAI_BASE_URL = PLANNER_MODEL = PLANNER_EMBEDDING_MODEL = ""
PLANNER_MODEL_CONTEXT = PLANNER_MODEL_OUTPUT = PLANNER_MODEL_PRICE = None
PLANNER_TOOL_MODULES = ["tests.tools"]
PLANNER_PRIVATE_HOSTS = ["127.0.0.1"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
ALLOWED_HOSTS = ["testserver", "127.0.0.1", "localhost"]
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": str(PLANNER_HOME / "test.sqlite3")}  # Threads can't share one in memory.
