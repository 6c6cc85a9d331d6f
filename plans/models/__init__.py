from plans.models.accounts import Membership as Membership
from plans.models.accounts import Namespace as Namespace
from plans.models.accounts import Role as Role
from plans.models.accounts import Token as Token
from plans.models.events import Event as Event
from plans.models.plans import Plan as Plan
from plans.models.plans import PlanVersion as PlanVersion
from plans.models.plans import Step as Step
