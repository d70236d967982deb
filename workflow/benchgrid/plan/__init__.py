"""Stage 2: from config and store to the cells that are due, in frozen batches."""
