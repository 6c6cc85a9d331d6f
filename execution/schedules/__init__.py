"""Plans that run on a cron or at one time."""

from execution.schedules.actions import create_schedule as create_schedule
from execution.schedules.actions import delete_schedule as delete_schedule
from execution.schedules.actions import describe as describe
from execution.schedules.actions import set_enabled as set_enabled
from execution.schedules.actions import upcoming as upcoming
from execution.schedules.actions import update_schedule as update_schedule
