"""From one repeat's output to its metrics. The parse stage uses this, and so does a node that stops early."""
