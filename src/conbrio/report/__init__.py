"""Pictures of a trained model or an anneal: one Matplotlib figure a function, and a page that holds a model's.

Names are imported when they are first used, since a model's figures need scikit-learn and an anneal's does not.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
