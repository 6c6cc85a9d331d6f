"""From a goal to a plan, and from results to an answer."""
