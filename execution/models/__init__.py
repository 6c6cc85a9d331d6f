from execution.models.approvals import Approval as Approval
from execution.models.runs import Run as Run
from execution.models.runs import StepRun as StepRun
from execution.models.workers import Worker as Worker
