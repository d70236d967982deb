"""What every kernel shares: the driver, its records, seeded inputs and the host's limits."""
