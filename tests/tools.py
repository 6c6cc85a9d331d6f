"""Tools that tests plan with."""
