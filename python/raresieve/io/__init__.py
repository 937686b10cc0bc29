"""A reader for each file format, and safe writing."""
