"""Stage 6: the results as tables."""
