"""Whole models: from a file of data to a trained and saved net, and from that to results."""
