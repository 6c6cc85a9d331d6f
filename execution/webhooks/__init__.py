"""Sending events to other systems."""

from execution.webhooks.actions import create_webhook as create_webhook
from execution.webhooks.actions import delete_webhook as delete_webhook
from execution.webhooks.actions import redeliver as redeliver
from execution.webhooks.actions import update_webhook as update_webhook
from execution.webhooks.sending import send_test as send_test
