"""Neuro-Basic."""
