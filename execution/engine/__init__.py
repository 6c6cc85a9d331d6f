"""The engine: one thread per process drives its runs, and commits for all of them at once."""
