"""Boltzmann machines: annealing, sampling and learning."""
