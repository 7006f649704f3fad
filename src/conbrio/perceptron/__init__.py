"""Multilayer perceptrons: on-line, mini-batch and batch learning."""
