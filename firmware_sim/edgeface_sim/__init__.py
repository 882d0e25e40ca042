"""The simulated device."""

import lazy_loader

# Lazy, so that a command pays only for the libraries it uses. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
