"""Loading of model and table files, and their binding into a `Study`."""
