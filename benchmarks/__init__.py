"""Measurements of speed, memory and endurance. Run one from the checkout as `python -m benchmarks.NAME`."""
