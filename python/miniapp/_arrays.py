"""Passes the arrays of NumPy and of the GPU libraries in and out, without a copy where their dtype allows."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from . import _core

# The dtypes that widen, as they do in the stage `read`.
WIDER = {
    "int8": "int32",
    "int16": "int32",
    "uint8": "int32",
    "uint16": "int32",
    "uint32": "int64",
    "uint64": "int64",
    "float16": "float32",
    "bfloat16": "float32",
}
NATIVE = frozenset(map(np.dtype, ["bool", "int32", "int64", "float32", "float64", "complex64", "complex128"]))

# These are DLPack's numbers for the memory of a GPU: CUDA, ROCm and CUDA's managed memory.
GPU_DEVICES = {2, 10, 13}
HAS_GPU = _core.backend in {"CUDA", "HIP"}


def is_array(value: object) -> bool:
    """Return whether the value is an array of some library, rather than a number or a list."""
    return not isinstance(value, np.generic) and (hasattr(value, "__array__") or hasattr(value, "__dlpack__"))


def is_on_gpu(value: Any) -> bool:
    """Return whether the value is an array in the memory of a GPU."""
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in GPU_DEVICES


def library_of(array: Any) -> Any:
    """Return the module with the functions for an array on a GPU."""
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    modules = (sys.modules[kind.__module__.partition(".")[0]] for kind in type(array).__mro__)
    return next(module for module in modules if hasattr(module, "from_dlpack"))


def widened(array: Any, library: Any, name: str) -> Any:
    """Return the array in a dtype of miniapp, or as it is if its dtype is not one that widens."""
    stored = str(getattr(array.dtype, "name", array.dtype)).rpartition(".")[2]
    if stored not in WIDER:
        return array
    wide = library.asarray(array, dtype=getattr(library, WIDER[stored]))
    if stored == "uint64" and bool((wide < 0).any()):
        message = f'"{name}" has a value above 2^63 - 1, which int64 cannot hold; convert it to float64'
        raise _core.DataError(message)
    return wide


def to_miniapp(value: Any, name: str) -> Any:
    """Return an array that the kernels can read in place: the value itself, if it is one."""
    if type(value) is not np.ndarray:
        if is_on_gpu(value):
            if not HAS_GPU:
                message = f'"{name}" is on a GPU, but this build of miniapp is for {_core.backend}; copy it to the host'
                raise TypeError(message)
            # PyTorch can conjugate a tensor lazily, which its memory does not show.
            return widened(value.resolve_conj() if hasattr(value, "resolve_conj") else value, library_of(value), name)
        if np.ma.isMaskedArray(value) and np.ma.is_masked(value):
            value = value.astype(np.promote_types(value.dtype, np.float32)).filled(np.nan)
        value = np.asarray(value)
    if value.dtype not in NATIVE:
        value = widened(value, np, name)
        if value.dtype.newbyteorder("=") not in NATIVE:
            message = (
                f'"{name}" has the dtype {value.dtype}; give bool, integers, or real or complex numbers of 64 bits'
            )
            raise TypeError(message)
        value = value.astype(value.dtype.newbyteorder("="), copy=False)
    # Kernels load a complex number at once, so it must be aligned to its whole size. A GPU gets the memory between the
    # first element and the last, so an array with wide gaps is packed first.
    size = value.itemsize
    is_aligned = value.flags.aligned and (
        value.dtype.kind != "c" or all(step % size == 0 for step in (value.ctypes.data, *value.strides))
    )
    if not is_aligned or (HAS_GPU and span_bytes(value) > 2 * value.nbytes):
        return value.copy()
    return value


def span_bytes(array: np.ndarray[Any, Any]) -> int:
    """Return the distance from the lowest element of an array to the highest."""
    return sum(abs(stride) * (extent - 1) for stride, extent in zip(array.strides, array.shape, strict=True))


def from_miniapp(result: Any, inputs: list[Any], source: int | None) -> Any:
    """Return a result as an array of the inputs' library. It is a view of inputs[source], unless that is None."""
    if not isinstance(result, np.ndarray):
        return library_of(next(filter(is_on_gpu, inputs))).from_dlpack(result)
    if source is not None and not inputs[source].flags.writeable:
        result.flags.writeable = False
    return result
