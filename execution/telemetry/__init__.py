"""What runs tell the outside about themselves: log lines and traces."""
