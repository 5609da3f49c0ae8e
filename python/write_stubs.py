"""Writes __init__.pyi from the stages' declarations.

usage: python write_stubs.py FOLDER_OF_THE_BUILT_PACKAGE
"""

import importlib
import sys
from pathlib import Path

HEAD = '''"""Written by the build from the stages' declarations."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

from numpy.typing import ArrayLike

from ._core import DataError as DataError
from ._core import DeckError as DeckError
from ._decks import run as run

__version__: str
backend: str

class _SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...

Array: TypeAlias = ArrayLike | _SupportsDLPack
'''

package = Path(sys.argv[1])
sys.path.insert(0, str(package))
stages = importlib.import_module("_declarations").stages_with_results(importlib.import_module("_core").stages())
(package / "__init__.pyi").write_text("\n".join([HEAD, *(stage.stub() for stage in stages)]))
