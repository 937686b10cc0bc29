"""Simulated exomes and traits, with the truth behind them."""

from raresieve.simulate.cohorts import PRESETS, simulate_cohort
from raresieve.simulate.files import simulate_files
from raresieve.simulate.traits import Simulated, score, simulate_traits

__all__ = ["PRESETS", "Simulated", "score", "simulate_cohort", "simulate_files", "simulate_traits"]
