"""Text for the comprehension test: the explanation, the quiz, its results and readability."""
