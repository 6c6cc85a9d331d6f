"""Looking after an installation: health, metrics, logs, checks and backups."""
