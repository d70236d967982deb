"""How many runs of a series the verdicts look at. The thinning of a history must leave them as many."""

FEWEST_EARLIER = 5  # for a verdict, and for a level of its own
PRESENT_OCCASIONS = 30  # for where a series stands now
SPREAD_RUNS = 60  # for its noise
