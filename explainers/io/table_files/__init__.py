"""Parsing of CSV, Parquet and spreadsheet files into a `RawTable`."""
