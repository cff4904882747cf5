"""One `ModelAdapter` module for each supported library."""
