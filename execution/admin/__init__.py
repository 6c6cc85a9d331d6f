"""The admin, one module per subject."""
