"""Boltzmann machines that learn from examples. The algorithm is in `cycle`, and the estimator in `machine`."""
