"""The HTTP API. Views parse, call one action and present."""
