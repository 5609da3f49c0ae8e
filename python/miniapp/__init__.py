"""Bins, filters and correlates arrays: the stages of miniapp as functions, and whole decks through `run`."""

from ._core import DataError, DeckError, backend
from ._core import version as __version__
from ._decks import run
from ._stages import FUNCTIONS as _FUNCTIONS

globals().update(_FUNCTIONS)
__all__ = ["DataError", "DeckError", "__version__", "backend", "run", *_FUNCTIONS]  # noqa: PLE0604
