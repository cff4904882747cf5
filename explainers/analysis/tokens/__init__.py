"""Token-level attributions for free-text features."""
