"""Makes a function of each stage. A call is a deck of that one stage, with the arrays among its options as inputs."""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from . import _core
from ._arrays import is_array
from ._decks import execute
from ._declarations import ARRAY_TYPES, Option, Stage, stages_with_results


class Call:
    """Collects the arrays of one call, and puts their names in their places."""

    def __init__(self) -> None:
        self.inputs: dict[str, object] = {}

    def name_for(self, array: object, fallback: str) -> str:
        """Add an input. A DataArray keeps its name, which an axis of a result may take."""
        own = getattr(array, "name", None)
        stem = own if isinstance(own, str) and own.isidentifier() else fallback
        name, count = stem, 0
        while self.inputs.setdefault(name, array) is not array:
            count += 1
            name = f"{stem}_{count}"
        return name

    def array(self, value: object, name: str) -> object:
        """Return what stands for an array in the deck. Text and Python's numbers stand for themselves."""
        return value if type(value) in {str, bool, int, float, complex} else self.name_for(value, name)

    def value(self, option: Option | None, value: Any) -> object:
        """Return what stands for the value of an option in the deck."""
        if option is None:
            return value
        if option.type in ARRAY_TYPES:
            is_sequence = isinstance(value, (list, tuple))
            if option.type == "array list":
                is_list = is_sequence or getattr(value, "ndim", 0) > 0
            else:
                is_list = option.type == "arrays" and is_sequence and not all(map(is_number, value))
            if is_list:
                return [self.array(item, f"{option.name}_{i}") for i, item in enumerate(value)]
            return self.array(value, option.name)
        if option.type == "array map" and isinstance(value, Mapping):
            return {key: self.name_for(item, option.name) if is_array(item) else item for key, item in value.items()}

        def members(item: object) -> object:
            return self.options(option.members, item) if isinstance(item, Mapping) else item

        if not option.members:
            return value
        return [members(item) for item in value] if isinstance(value, (list, tuple)) else members(value)

    def options(self, declared: dict[str, Option], given: Mapping[str, object]) -> dict[str, object]:
        """Return the map of the deck. An option that is None counts as not given."""
        return {key: self.value(declared.get(key), value) for key, value in given.items() if value is not None}


def is_number(value: object) -> bool:
    """Return whether the value is a scalar of Python or NumPy."""
    return isinstance(value, numbers.Number)


def call_stage(stage: Stage, given: dict[str, Any]) -> object:
    """Run one stage, and return its results in the form that `out` asks for."""
    out, kind = given.pop("out", None), stage.options["out"].type
    call = Call()
    options = call.options(stage.options, given)
    if out is None and kind in {"name", "names"}:
        inputs = options.get("in")
        count = len(inputs) if kind == "names" and isinstance(inputs, list) else None
        names = ["out"] if count is None else [f"out_{i}" for i in range(count)]
        options["out"] = names[0] if count is None else names
        results = execute({"stages": [{stage.name: options}]}, "", call.inputs, names)
        return results[0] if count is None else results

    is_one = isinstance(out, str)
    names = [] if out is None else [out] if is_one else list(out)
    if not all(isinstance(name, str) for name in names) or isinstance(out, Mapping):
        message = f"{stage.name}: out must be a name or a list of names"
        raise TypeError(message)
    if out is not None:
        options["out"] = {name: name for name in names} if kind == "map" else names[0] if len(names) == 1 else names
    results = execute({"stages": [{stage.name: options}]}, "", call.inputs, names)
    return results[0] if is_one else dict(zip(names, results, strict=True))


def function_of(stage: Stage) -> Callable[..., object]:
    """Return the function for a stage. The stage checks its options itself, as it does in a deck."""
    first = stage.first.name

    def function(*positional: object, **given: object) -> object:
        if len(positional) + (first in given) > 1:
            message = f'{stage.name}() takes only its option "{first}" without a name, and that once'
            raise TypeError(message)
        if positional:
            given[first] = positional[0]
        return call_stage(stage, given)

    kind = inspect.Parameter
    parameters = [kind("input", kind.POSITIONAL_ONLY) if first == "in" else kind(first, kind.POSITIONAL_OR_KEYWORD)]
    for option in stage.keywords:
        default = kind.empty if stage.is_required(option) else option.python_default()
        parameters.append(kind(option.name, kind.KEYWORD_ONLY, default=default))
    function.__name__ = function.__qualname__ = stage.name
    function.__module__ = __package__ or ""
    function.__doc__ = stage.docstring()
    function.__dict__["__signature__"] = inspect.Signature(parameters)
    return function


FUNCTIONS = {stage.name: function_of(stage) for stage in stages_with_results(_core.stages())}
