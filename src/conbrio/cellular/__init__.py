"""Cellular neural nets (Chua and Yang 1988): images processed by cells that see only their neighbours."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
