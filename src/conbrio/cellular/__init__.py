"""Cellular neural nets."""
