"""The check of a table against a model's training inputs, and the search for unsaved transforms."""
