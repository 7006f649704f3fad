"""A fast simulator for the classic neural nets.

The names are those of `__init__.pyi`. Each is imported when it is first used, so that `import conbrio` is instant.
"""

import lazy_loader

from conbrio.core.version import VERSION

__version__ = VERSION
_find, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("ocean")  # it needs dimod, which is optional


def __getattr__(name: str) -> object:
    try:
        return _find(name)
    except ImportError as error:
        if name != "ocean":
            raise
        raise AttributeError(str(error)) from error  # which help() and tab completion pass over
