"""Running the web server, the worker and beat, together or apart."""
