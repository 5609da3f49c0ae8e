"""Runs decks on arrays from Python."""

from __future__ import annotations

import datetime as dt
import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core, _worker
from ._arrays import from_miniapp, is_array, to_miniapp
from ._labels import Labeller


def simplify(value: Any) -> object:
    """Return a value that a deck can hold, for any value that is not text, a number, a list or a dict."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, dt.date):
        return value.isoformat()
    if isinstance(value, np.generic) or is_array(value):
        array = np.asarray(value)
        return (np.datetime_as_string(array) if array.dtype.kind == "M" else array).tolist()
    for kind, plain in [(Mapping, dict), (range, list), (int, int), (float, float)]:
        if isinstance(value, kind):
            return plain(value)
    message = f"a value of type {type(value).__name__} cannot be an option; give text, a number, a list or a dict"
    raise TypeError(message)


def caller_level() -> int:
    """Return the `stacklevel` at which a warning of the calling function points at the user's code."""
    level, frame = 1, sys._getframe(1)  # noqa: SLF001
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level


def execute(  # noqa: PLR0913
    deck: bytes | dict[str, Any],
    origin: str,
    inputs: Mapping[str, object],
    outputs: list[str],
    *,
    params: dict[str, Any] | None = None,
    settings: tuple[str | None, bool, bool] | None = None,
) -> list[Any]:
    """Run a deck, and return its outputs as arrays of the inputs' kind. Errors say that the deck is at `origin`."""
    labeller = Labeller.for_inputs(inputs.values())
    passed = []
    for name, given in inputs.items():
        values, labels = labeller.split(given) if labeller else (given, None)
        passed.append((name, to_miniapp(values, name), labels))
    job = _core.Job(deck, origin, params or {}, simplify, passed, outputs)
    if settings:
        job.configure(*settings)
    try:
        _worker.run(job)
    finally:
        for text in job.warnings():
            warnings.warn(text.replace("warning: ", "", 1), RuntimeWarning, stacklevel=caller_level())
    arrays = [array for _, array, _ in passed]
    results = []
    for result, source, labels in job.results(labeller is not None):
        array = from_miniapp(result, arrays, source)
        results.append(labeller.join(array, labels) if labeller else array)
    return results


def run(  # noqa: PLR0913
    deck: str | os.PathLike[str] | Sequence[Mapping[str, Any]] | Mapping[str, Any],
    inputs: Mapping[str, Any] | None = None,
    outputs: str | Iterable[str] = (),
    params: Mapping[str, Any] | None = None,
    *,
    memory: int | str | None = None,
    verify: bool = False,
    restart: bool = False,
) -> dict[str, Any]:
    """Run a deck, and return some of its arrays.

    Parameters
    ----------
    deck : path, list or dict
        A YAML file, a list of stages such as ``[{"compute": {"b": "2 * a"}}]``, or a whole deck.
    inputs : dict or xarray.Dataset
        The arrays that exist before the first stage, by their names.
    outputs : list
        The names of the arrays to return.
    params : dict
        New values for the deck's params. A list of stages takes any.
    memory : int or str
        The most memory to use beside the inputs, in bytes or as in ``"4GiB"``.
    verify : bool
        Whether to compare every optimised kernel with its plain definition.
    restart : bool
        Whether to go on from the deck's checkpoint.

    Returns
    -------
    A dict of the outputs.

    """
    names = [outputs] if isinstance(outputs, str) else list(outputs)
    arrays, overrides = dict(inputs if inputs is not None else {}), dict(params or {})
    if not all(isinstance(name, str) for name in [*names, *arrays]):
        message = "the names of inputs and outputs must be text"
        raise TypeError(message)
    given: bytes | dict[str, Any]
    if isinstance(deck, (str, bytes, os.PathLike)):
        given = os.fsencode(deck)
    elif isinstance(deck, Mapping):
        given = dict(deck)
    else:
        given, overrides = {"params": overrides, "stages": list(deck)}, {}
    settings = (None if memory is None else str(memory), bool(verify), bool(restart))
    results = execute(given, "the deck", arrays, names, params=overrides, settings=settings)
    return dict(zip(names, results, strict=True))
