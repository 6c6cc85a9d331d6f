"""Signing in, and making the first admin."""

from planner_site.accounts.setup import setup_link as setup_link
