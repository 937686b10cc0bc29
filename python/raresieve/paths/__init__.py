"""Penalized paths: their columns and penalties, solving them, and choosing a point on them."""
