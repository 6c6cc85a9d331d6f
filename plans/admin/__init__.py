"""The admin, one module per subject."""

from plans.admin import accounts as accounts
from plans.admin import plans as plans
