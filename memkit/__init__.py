"""See, test and look after the knowledge graph of the MCP reference memory server.

>>> import memkit
>>> memkit.search(memkit.example("fixture"), "pilot").outside
['FixtureGuide']

`__init__.pyi` lists the public API. Each name is imported on first use, so that a script which only
loads a file does not wait for matplotlib or the MCP SDK.
"""

import lazy_loader

__version__ = "0.4.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# `testing` needs pytest, which `from memkit import *` must not.
__all__ = [name for name in __all__ if name not in ("course", "testing")]
