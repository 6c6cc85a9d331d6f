"""The admin, one module per subject."""

from plans.admin import accounts as accounts
from plans.admin import budgets as budgets
from plans.admin import connections as connections
from plans.admin import llm as llm
from plans.admin import memory as memory
from plans.admin import plans as plans
from plans.admin import secrets as secrets
from plans.admin import templates as templates
