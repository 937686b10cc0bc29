"""Figures as plain data. The report draws them as SVG, and `raresieve.plot` with matplotlib."""
