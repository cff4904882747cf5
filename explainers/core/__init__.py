"""The core data model: studies, settings, decision rules, feature statistics and filters."""
