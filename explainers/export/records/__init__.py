"""Explanation records: their schema, creation, hashes and verification."""
