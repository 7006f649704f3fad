"""A fast simulator for the classic neural nets."""

__version__ = "0.1.0"
