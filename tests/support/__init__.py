"""Factories, oracles and drivers that test modules share."""
