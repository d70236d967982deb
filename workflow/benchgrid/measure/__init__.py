"""Stage 3: measure a batch on its node. This needs only Python's standard library."""
