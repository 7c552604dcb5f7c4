"""Measurements, as ratios in one run. docs/performance.md has the results."""
