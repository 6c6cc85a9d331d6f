"""A run's events, live over a websocket."""
