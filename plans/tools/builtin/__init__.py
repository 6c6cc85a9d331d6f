"""The tools that ship with Planner. Every module here is loaded."""
