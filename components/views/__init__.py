"""One module for each page or panel."""
