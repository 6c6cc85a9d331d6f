"""Celery tasks. Each carries only ids and tolerates arriving twice."""
