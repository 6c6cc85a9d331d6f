"""What runs tell the outside about themselves: log lines and traces."""

from django.dispatch import Signal

#: Sent before the process ends in a way that skips `atexit`, so that what is still held can be sent.
leaving = Signal()
