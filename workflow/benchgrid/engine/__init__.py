"""What the Snakemake rules call. It joins the stages, and nothing imports it."""
