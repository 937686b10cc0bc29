"""Selection methods."""
