"""Export of results: decks, notices, records, CSV files and MLflow artifacts."""
