"""The comprehension test ("Grandma test"): a lay explanation of one row, and a quiz on it."""
