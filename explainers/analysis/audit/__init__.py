"""Model audit: the checks that `review` runs, their measurements, and their findings."""
