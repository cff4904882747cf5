"""One package for each explanation method, holding its computation, text and plots."""
