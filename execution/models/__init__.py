from execution.models.approvals import Approval as Approval
from execution.models.runs import Run as Run
from execution.models.runs import StepRun as StepRun
from execution.models.schedules import ScheduledPlan as ScheduledPlan
from execution.models.schedules import Slot as Slot
from execution.models.webhooks import Delivery as Delivery
from execution.models.webhooks import Webhook as Webhook
from execution.models.workers import Worker as Worker
