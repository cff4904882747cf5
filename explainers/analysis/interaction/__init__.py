"""Feature interactions: Friedman's H-statistic and two-dimensional partial dependence."""
