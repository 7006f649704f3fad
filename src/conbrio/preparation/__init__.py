"""Scaling that brings raw data into the units' range."""
