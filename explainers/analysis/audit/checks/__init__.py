"""The audit checks. Each module holds one check, with its measurement and its evidence."""
