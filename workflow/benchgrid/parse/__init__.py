"""Stage 5: read the stored output of runs into results."""
