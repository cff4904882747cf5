"""Controls and containers that several views share."""
