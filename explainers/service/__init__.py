"""Explanations at scale: an HTTP service for records, and batch streaming to CSV."""
