"""Takes the names, coordinates and units from xarray's DataArrays, and gives them to the results."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Iterable

Units = tuple[str, str]  # The units and the calendar.

# Dates pass as seconds since this time, and coordinates that are not numbers as codes in these units.
TIME_UNITS = "seconds since 1970-01-01"
CODE_UNITS = "labels"

# What xarray has no place for is kept under this key of an `encoding`.
KEY = "miniapp"


class Coordinates(NamedTuple):
    """The coordinates of an axis, as the extension module takes and gives them."""

    values: np.ndarray[Any, Any]
    bounds: np.ndarray[Any, Any] | None
    units: Units
    dual: tuple[Any, ...] | None  # This describes the axis that a frequency axis was transformed from.


class Axis(NamedTuple):
    """The labels of an axis, likewise."""

    name: str
    periodic: bool
    component: bool
    coordinates: Coordinates | None


def units_of(array: Any) -> Units:
    """Return the units in the attributes of a DataArray."""
    return str(array.attrs.get("units", "")), str(array.attrs.get("calendar", ""))


def attributes_of(units: Units) -> dict[str, str]:
    """Return the attributes that hold units."""
    return {key: text for key, text in zip(("units", "calendar"), units, strict=True) if text}


def dates_as_numbers(values: Any) -> tuple[Any, Units] | None:
    """Return dates or durations as seconds, with their units, or None for any other values."""
    kind = getattr(values.dtype, "kind", "")
    if kind == "M":
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s"), (TIME_UNITS, "")
    if kind == "m":
        return values / np.timedelta64(1, "s"), ("s", "")
    calendar = getattr(values.flat[0], "calendar", None) if kind == "O" and values.size else None
    if not calendar:
        return None
    return np.asarray(sys.modules["cftime"].date2num(values, TIME_UNITS, calendar), float), (TIME_UNITS, calendar)


class Labeller:
    """Splits the DataArrays of one call into arrays and labels, and joins those of the results again."""

    def __init__(self, xarray: Any) -> None:
        self.xarray = xarray
        self.codes: dict[object, int] = {}
        self.originals: list[tuple[str, Coordinates, Any]] = []  # Each has a name, the numbers, and xarray's variable.
        self.scalars: dict[str, Any] = {}  # A scalar coordinate on which the inputs differ is None.

    @staticmethod
    def for_inputs(inputs: Iterable[object]) -> Labeller | None:
        """Return a labeller if any input is a DataArray, which it cannot be unless xarray has been imported."""
        xarray = sys.modules.get("xarray")
        return Labeller(xarray) if xarray and any(isinstance(array, xarray.DataArray) for array in inputs) else None

    def split(self, array: Any) -> tuple[Any, tuple[Units, list[Axis]] | None]:
        """Return the values of an input, and its labels if it has any."""
        if not isinstance(array, self.xarray.DataArray):
            return array, None
        for name, variable in array.coords.variables.items():
            if variable.ndim == 0 and not variable.equals(self.scalars.setdefault(name, variable)):
                self.scalars[name] = None
        values = array.data if hasattr(array.data, "__dlpack__") else array.to_numpy()
        values, units = dates_as_numbers(values) or (values, units_of(array))
        # A result file lists the kinds of its axes by position, which holds only as long as the shape is the file's.
        kinds = str(array.attrs.get("miniapp_axes", "")).split()
        if len(kinds) != array.ndim or array.encoding.get("original_shape") != array.shape:
            kinds = [""] * array.ndim
        return values, (units, [self.axis_of(array, dim, kind) for dim, kind in zip(array.dims, kinds, strict=True)])

    def axis_of(self, array: Any, dim: Any, kind: str) -> Axis:
        """Return the labels of an axis. What an earlier result recorded holds only if the axis is still the same."""
        name = str(dim)
        periodic, component = "periodic" in kind, "component" in kind or name.partition("_")[0] == "component"
        variable = array.coords.variables.get(dim)
        if variable is None or variable.dims != (dim,):
            extent, *flags = array.encoding.get(KEY, {}).get(name, (None,))
            if extent == array.sizes[dim]:
                periodic, component = flags
            return Axis(name, periodic, component, None)
        coordinates = self.coordinates_of(variable)
        self.originals.append((name, coordinates, variable))
        saved = variable.encoding.get(KEY)
        if saved and saved[2][2] == coordinates.units and np.array_equal(saved[2][0], coordinates.values):
            return Axis(name, saved[0], saved[1], Coordinates(*saved[2]))
        return Axis(name, periodic, component, coordinates)

    def coordinates_of(self, variable: Any) -> Coordinates:
        """Return coordinates as numbers. Equal labels have equal codes in all the inputs."""
        values = variable.to_numpy()
        values, units = dates_as_numbers(values) or (values, units_of(variable))
        if values.dtype.kind not in "biuf":
            codes = [self.codes.setdefault(label, len(self.codes)) for label in values.tolist()]
            values, units = np.array(codes, np.int64), (CODE_UNITS, "")
        dtype = np.int64 if values.dtype.kind != "f" else np.float32 if values.dtype == np.float32 else np.float64
        return Coordinates(np.ascontiguousarray(values, dtype), None, units, None)

    def join(self, values: Any, labels: tuple[Units, list[Any]]) -> Any:
        """Return a result as a DataArray. An axis without a name is called "component" if it lists components."""
        axes = [Axis(*axis) for axis in labels[1]]
        dims: list[str] = []
        for position, axis in enumerate(axes):
            stem = name = axis.name or ("component" if axis.component else f"dim_{position}")
            while name in dims or (name != axis.name and any(name == other.name for other in axes)):
                name = f"{stem}_{position}" if name == stem else name + "_"
            dims.append(name)
        coords = {name: scalar for name, scalar in self.scalars.items() if scalar is not None and name not in dims}
        for dim, axis in zip(dims, axes, strict=True):
            if axis.coordinates and (variable := self.variable_of(dim, axis)) is not None:
                coords[dim] = variable
        result = self.xarray.DataArray(
            self.decoded(self.xarray.Variable(dims, values, attributes_of(labels[0]))), coords
        )
        bare = {
            dim: (extent, axis.periodic, axis.component)
            for dim, extent, axis in zip(dims, values.shape, axes, strict=True)
            if dim not in coords and (axis.periodic or axis.component)
        }
        if bare:
            result.encoding[KEY] = bare
        return result

    def variable_of(self, dim: str, axis: Axis) -> Any:
        """Return the coordinates of a result. Those that an input has are taken from it, with their own type."""
        coordinates = Coordinates(*axis.coordinates or ())
        for name, given, original in self.originals:
            if name != axis.name or given.units != coordinates.units:
                continue
            if (positions := positions_in(given.values, coordinates.values)) is not None:
                variable = self.xarray.Variable(dim, original.to_numpy()[positions], original.attrs, original.encoding)
                variable.encoding.pop(KEY, None)
                break
        else:
            if coordinates.units[0] == CODE_UNITS:
                return None
            variable = self.decoded(self.xarray.Variable(dim, coordinates.values, attributes_of(coordinates.units)))
        if axis.periodic or axis.component or coordinates.bounds is not None or coordinates.dual:
            variable.encoding[KEY] = (axis.periodic, axis.component, tuple(coordinates))
        return variable

    def decoded(self, variable: Any) -> Any:
        """Return times as dates, as xarray gives them when it opens a file."""
        if " since " not in variable.attrs.get("units", "") or not isinstance(variable.data, np.ndarray):
            return variable
        return self.xarray.decode_cf(self.xarray.Dataset({"": variable}))[""].variable.load()


def positions_in(given: np.ndarray[Any, Any], wanted: np.ndarray[Any, Any]) -> Any:
    """Return an index that takes `wanted` from `given`, or None if some value is not there."""
    if np.array_equal(given, wanted):
        return slice(None)
    if given.size == 0:
        return None
    order = np.argsort(given, kind="stable")
    positions = order[np.minimum(np.searchsorted(given, wanted, sorter=order), given.size - 1)]
    return positions if np.array_equal(given[positions], wanted) else None
