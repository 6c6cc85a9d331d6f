"""Scripts that measure Planner. Run one as `python -m benchmarks.NAME`."""
