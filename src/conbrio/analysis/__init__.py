"""Measurements of a trained model: what its units respond to, and what a linear readout can do with them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
