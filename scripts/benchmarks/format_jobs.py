"""The jobs on the formats of particular fields: their inputs, and the scripts that users would write for them."""

from __future__ import annotations

from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

import cv2
import numpy as np
import pandas as pd
import rasterio
import zarr
from numcodecs import Blosc

from .process import FileJob

if TYPE_CHECKING:
    from pathlib import Path

    from .jobs import Stage
    from .peer import Array

PACKAGES = [rasterio, zarr, pd]
SIDE = 8192
FRAMES, ATOMS = 20, 200_000
COLUMNS = ["id", "type", "x", "y", "z"]
HEADER_LINES = 9

_random = np.random.default_rng(0)


def _make_geotiff(folder: Path) -> None:
    waves = (1000 + 500 * np.sin(np.arange(SIDE) / 50)).astype(np.uint16)
    bands = _random.integers(0, 64, (3, SIDE, SIDE), np.uint16) + waves + waves[:, None]
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(10, 0, 3e5, 0, -10, 55e5)}
    storage = {"tiled": True, "compress": "deflate", "predictor": 2, "num_threads": "all_cpus"}
    with rasterio.open(folder / "input", "w", "GTiff", SIDE, SIDE, 3, dtype="uint16", **place, **storage) as f:
        f.write(bands)


def _make_zarr(folder: Path) -> None:
    values = _random.random((512,) * 3, np.float32).round(3)
    store = zarr.open_group(folder / "input", mode="w", zarr_format=2)
    store.create_array("a", data=values, chunks=(32, 128, 128), compressors=Blosc("lz4"))


def _make_dump(folder: Path) -> None:
    with (folder / "input").open("w") as f:
        for frame in range(FRAMES):
            f.write(f"ITEM: TIMESTEP\n{frame}\nITEM: NUMBER OF ATOMS\n{ATOMS}\nITEM: BOX BOUNDS pp pp pp\n")
            f.write("0 100\n" * 3 + f"ITEM: ATOMS {' '.join(COLUMNS)}\n")
            ids = _random.permutation(ATOMS) + 1
            np.savetxt(f, np.column_stack([ids, ids % 3 + 1, 100 * _random.random((ATOMS, 3))]), "%g")


def _read_geotiff(folder: Path, threads: str = "1") -> Array:
    with rasterio.open(folder / "input", num_threads=threads) as f:
        return dict(zip("abc", f.read(), strict=True))


def _read_geotiff_on_all_cores(folder: Path) -> Array:
    return _read_geotiff(folder, "all_cpus")


def _mean_covariance(folder: Path) -> Array:
    def box(image: Array) -> Array:
        return cv2.boxFilter(image, -1, (5, 5), borderType=cv2.BORDER_REFLECT)

    bands = [band - np.float32(2000) for band in _read_geotiff_on_all_cores(folder).values()]
    means = [box(band) for band in bands]
    result = np.empty((SIDE, 3, 3))
    for i, j in combinations_with_replacement(range(3), 2):
        result[:, i, j] = result[:, j, i] = (box(bands[i] * bands[j]) - means[i] * means[j]).mean(1)
    return {"m": result.reshape(SIDE, 9)}


def _read_zarr(folder: Path) -> Array:
    return {"a": zarr.open_group(folder / "input", mode="r")["a"][...]}


def _read_dump(folder: Path) -> Array:
    """Read the rows of all frames in one call. Sorting them is left until the answers are compared."""
    headers = [frame * (ATOMS + HEADER_LINES) + line for frame in range(FRAMES) for line in range(HEADER_LINES)]
    return _SortedFrames(pd.read_csv(folder / "input", sep=" ", names=COLUMNS, skiprows=headers))


class _SortedFrames:
    def __init__(self, rows: Array) -> None:
        self._rows = rows

    def __getitem__(self, name: str) -> Array:
        ids, values = (self._rows[column].to_numpy().reshape(FRAMES, ATOMS) for column in ("id", name))
        return np.take_along_axis(values, ids.argsort(1), 1)


def _read(arrays: list[str] | dict[str, int], **options: str) -> Stage:
    return {"read": {"file": "input", "arrays": arrays, **options}}


_BANDS = {"a": 1, "b": 2, "c": 3}
_COVARIANCE: list[Stage] = [
    _read(_BANDS, dtype="float32"),
    {"covariance": {"bands": list(_BANDS), "size": 5, "out": "field"}},
    {"reduce": {"in": "field", "axes": ["x"], "out": {"mean": "m"}}},
]

# fmt: off
JOBS = {
    "A8": FileJob(_make_geotiff, _COVARIANCE, ["m"], {"rasterio and OpenCV": _mean_covariance}, 1e-3, "256MB"),
    "F3": FileJob(_make_geotiff, [_read(_BANDS)], list(_BANDS),
                  {"rasterio": _read_geotiff, "rasterio on all cores": _read_geotiff_on_all_cores}),
    "F4": FileJob(_make_zarr, [_read(["a"])], ["a"], {"zarr-python": _read_zarr}),
    "F5": FileJob(_make_dump, [_read(COLUMNS)], COLUMNS, {"pandas": _read_dump}, 1e-15),
}
# fmt: on
