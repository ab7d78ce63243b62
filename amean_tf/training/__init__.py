"""The strategy, the loop, its callbacks and the run folder."""
