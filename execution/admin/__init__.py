"""The admin, one module per subject."""

from execution.admin import retention as retention
from execution.admin import runs as runs
from execution.admin import schedules as schedules
from execution.admin import webhooks as webhooks
