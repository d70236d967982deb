"""Stage 1: read the config, and refuse its mistakes before anything runs."""
