"""Before measuring: the Apptainer images that a batch needs."""
