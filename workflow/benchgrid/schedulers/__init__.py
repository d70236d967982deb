"""Talking to Slurm and PBS, and following a batch's job to its end."""
