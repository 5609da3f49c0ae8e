"""The jobs that start from files: reading alone, and whole analyses from file to file."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import h5py
import netCDF4
import numpy as np
import pyarrow as pa
from pyarrow import csv

from . import file_peers as peers
from . import format_jobs, process
from .process import FileJob

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from .jobs import Stage
    from .peer import Array

_random = np.random.default_rng(0)


def _normal(*shape: int) -> Array:
    return _random.standard_normal(shape, np.float32)


def _make_table(folder: Path) -> None:
    csv.write_csv(pa.table({name: _random.random(4_000_000) for name in "abcd"}), folder / "input")


def _make_chunks(folder: Path) -> None:
    values = _random.random((384,) * 3, np.float32)
    with h5py.File(folder / "input", "w") as f:
        f.create_dataset("a", data=values, chunks=(64,) * 3, shuffle=True, compression="gzip")


def _make_points(folder: Path) -> None:
    peers.save(folder / "input", {name: _random.random(20_000_000) for name in "xyzv"})


def _make_halo(folder: Path) -> None:
    peers.save(folder / "input", {name: _normal(20_000_000, 3) for name in "xv"})


def _make_radar(folder: Path) -> None:
    peers.save(folder / "input", {name: _normal(2048, 1024) + 1j * _normal(2048, 1024) for name in "abc"})


def _make_series(folder: Path) -> None:
    for number in range(24):
        peers.save(folder / f"input.{number}", {"t": 280 + _normal(10, 720, 720)})


def _make_bands(folder: Path) -> None:
    peers.save(folder / "input", {name: _random.random((2048, 2048), np.float32) for name in "abc"})


def _make_particles(folder: Path) -> None:
    peers.save(folder / "input", {"x": _random.random((20_000_000, 3), np.float32)})


def _make_years(folder: Path) -> None:
    for year in range(10):
        with netCDF4.Dataset(folder / f"input.{year}", "w") as f:
            for name, values in {"time": 365 * year + np.arange(365), "y": range(144), "x": range(288)}.items():
                f.createDimension(name, len(values))
                f.createVariable(name, "f8", [name])[:] = values
            f["time"].setncatts({"units": "days since 1990-01-01", "calendar": "noleap"})
            f.createVariable("t", "f4", ["time", "y", "x"])[:] = 280 + _normal(365, 144, 288)


def _make_reagents(folder: Path) -> None:
    u, v = _random.random((2, 2048, 2048), np.float32)
    peers.save(folder / "input", {"u": 1 - u / 2, "v": v / 4})


def _read(names: str) -> Stage:
    return {"read": {"file": "input", "arrays": list(names)}}


def _analysis(stages: list[Stage], arrays: list[str]) -> dict[str, Any]:
    return {"stages": [*stages, {"write": {"file": "ours.h5", "arrays": arrays}}], "arrays": arrays}


def _dot(a: str, b: str) -> str:
    return " + ".join(f"{a}[:, {i}] * {b}[:, {i}]" for i in range(3))


_SHELLS = {"of": "r", "bins": peers.SHELLS, "range": [peers.INNER_RADIUS, peers.OUTER_RADIUS], "scale": "log"}
_PROFILE: list[Stage] = [
    _read("xv"),
    {"compute": {"r": f"sqrt({_dot('x', 'x')})", "outward": f"({_dot('x', 'v')}) / r"}},
    {"bin": {"axes": [_SHELLS], "value": "outward", "out": {"count": "n", "std": "dispersion"}}},
]
_ENTROPY: list[Stage] = [
    _read("abc"),
    {"covariance": {"bands": list("abc"), "size": 5, "centered": False, "out": "c"}},
    {"matrix": {"in": "c", "out": {"eigenvalues": "w"}}},
    {"compute": {"total": "w[..., 0] + w[..., 1] + w[..., 2]", "p": "w / total[..., None]"}},
    {"compute": {"terms": "-p * log(p) / 1.0986122886681098"}},
    {"reduce": {"in": "terms", "axes": [-1], "out": {"sum": "entropy"}}},
]
_OVER_TIME: list[Stage] = [
    {"read": {"file": "input.*", "arrays": ["t"], "concat": 0}},
    {"reduce": {"in": "t", "axes": [0], "out": {"mean": "mean", "std": "std"}}},
]
_COVARIANCE: list[Stage] = [_read("abc"), {"covariance": {"bands": list("abc"), "size": 5, "out": "c"}}]
_SMOOTH_MEANS: list[Stage] = [
    _read("xyzv"),
    {"bin": {"axes": [{"of": x, "bins": 96, "range": [0, 1]} for x in "xyz"], "value": "v", "out": {"mean": "m"}}},
    {"stencil": {"in": "m", "kernel": "gaussian", "sigma": 2, "out": "smooth"}},
]
_CUBE = {"of": "x", "columns": list("ijk"), "bins": peers.CELLS, "range": [0, 1], "periodic": True}
_SPECTRUM: list[Stage] = [
    _read("x"),
    {"bin": {"axes": [_CUBE], "method": "cic", "out": {"weight": "density"}}},
    {"spectrum": {"in": "density", "out": {"power": "power"}}},
]
_CLIMATOLOGY: list[Stage] = [
    {"read": {"file": "input.*", "arrays": ["t"], "concat": "time"}},
    {"group": {"in": "t", "axis": "time", "by": "month", "out": {"mean": "normal"}}},
]
_GRAY_SCOTT: list[Stage] = [
    *({"stencil": {"in": name, "kernel": "laplacian", "boundary": "periodic", "out": f"l{name}"}} for name in "uv"),
    {"compute": {"r": "u * v * v", "u": "u + 0.16 * lu - r + 0.035 * (1 - u)", "v": "v + 0.08 * lv + r - 0.095 * v"}},
]
_REACTION: list[Stage] = [_read("uv"), {"repeat": {"times": peers.STEPS, "stages": _GRAY_SCOTT}}]

# fmt: off
JOBS = {
    "A1": FileJob(_make_halo, **_analysis(_PROFILE, ["n", "dispersion"]), tolerance=1e-3,
                  peers={"numba": peers.profile_by_numba, "NumPy": peers.profile_by_numpy}),
    "A2": FileJob(_make_radar, **_analysis(_ENTROPY, ["entropy"]), peers={"SciPy": peers.entropy}, tolerance=1e-4),
    "A3": FileJob(_make_particles, **_analysis(_SPECTRUM, ["power"]), tolerance=1e-3,
                  peers={"numba and scipy.fft": peers.spectrum}),
    "A4": FileJob(_make_series, **_analysis(_OVER_TIME, ["mean", "std"]), peers={"NumPy": peers.mean_and_std},
                  tolerance=1e-4),
    "A5": FileJob(_make_bands, **_analysis(_COVARIANCE, ["c"]), peers={"OpenCV": peers.covariance}, tolerance=1e-4),
    "A6": FileJob(_make_years, **_analysis(_CLIMATOLOGY, ["normal"]), peers={"CDO": peers.climatology}, tolerance=1e-6),
    # The reaction amplifies rounding: the peer is up to 4e-3 from a run in float64, and miniapp 2e-4.
    "A7": FileJob(_make_reagents, **_analysis(_REACTION, ["u"]), peers={"numba": peers.reaction}, tolerance=1e-2),
    "R1": FileJob(_make_points, **_analysis(_SMOOTH_MEANS, ["smooth"]), tolerance=1e-12,
                  peers={"boost-histogram and SciPy": peers.smooth_means}),
    "F1": FileJob(_make_table, [_read("abcd")], list("abcd"), {"pyarrow": peers.table}),
    "F2": FileJob(_make_chunks, [_read("a")], ["a"], {"h5py": peers.chunks}),
    **format_jobs.JOBS,
}
# fmt: on


def compare(binary: Path, names: list[str], folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield each job's row, and the peers whose answer differs."""
    packages = peers.PACKAGES + format_jobs.PACKAGES
    print("Peers:", ", ".join(f"{module.__name__} {module.__version__}" for module in packages))
    return (process.compare(binary, name, JOBS[name], folder) for name in names)
