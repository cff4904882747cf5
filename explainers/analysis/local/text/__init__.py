"""Sentences and tables for local explanations."""
