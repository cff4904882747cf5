"""What all analyses' text and plots share: the formatter, number formats, themes and `Chart`."""
