"""Speed beside other programs, and the statistical suite."""
