"""The benchmark jobs, as decks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

Stage = dict[str, Any]
Shape = tuple[int, ...]

# The short name selects a job on the command line, and the title names it in the tables.
TITLES = {
    "A1": "Radial profile of a halo",
    "A2": "Entropy of a radar scene",
    "A3": "Power spectrum of particles",
    "A4": "Mean and std over 24 files",
    "A5": "Covariance field of an image",
    "A6": "Monthly climatology",
    "A7": "200 steps of a reaction",
    "A8": "Covariance of a GeoTIFF in 256 MB",
    "R1": "Smoothed mean of particles",
    "B1": "Histogram",
    "B2": "Binned mean and std",
    "P1": "Cloud-in-cell deposit",
    "P2": "Linear interpolation",
    "S1": "Laplacian",
    "S2": "Gaussian filter",
    "W1": "Median filter",
    "C1": "Covariance field, real",
    "C2": "Covariance field, complex",
    "E1": "Element-wise expression",
    "T1": "Tensor transpose",
    "T2": "Sum over three axes",
    "T3": "Tensor contraction",
    "M1": "Eigenvalues",
    "V1": "Poisson's equation",
    "O1": "Stable sort",
    "O2": "Running sum",
    "O3": "Filtering rows",
    "O4": "Quantile",
    "F1": "Reading CSV",
    "F2": "Reading compressed HDF5",
    "F3": "Reading a GeoTIFF",
    "F4": "Reading Zarr",
    "F5": "Reading a LAMMPS dump",
}


@dataclass(frozen=True)
class Job:
    """One stage, run on generated arrays. `shapes` holds one for the CPU and one for the GPU."""

    name: str
    shapes: tuple[Shape, Shape]
    dtype: str
    inputs: dict[str, str]
    stage: Stage
    outputs: tuple[str, ...]
    tolerance: float  # The allowed error, relative to the largest magnitude in each result.
    fixed_axes: int = 0  # The number of trailing axes that keep their extents when the job is scaled.
    preparation: tuple[Stage, ...] = ()  # Untimed stages that turn the generated arrays into the inputs.

    @property
    def title(self) -> str:
        """The job's name in words."""
        return TITLES[self.name]

    def shape(self, *, gpu: bool, scale: float = 1) -> list[int]:
        """Return the inputs' shape, with about `scale` times the usual number of elements."""
        free = len(self.shapes[gpu]) - self.fixed_axes
        return [round(n * scale ** (1 / free)) if axis < free else n for axis, n in enumerate(self.shapes[gpu])]

    def stages(self, shape: list[int]) -> list[Stage]:
        """Return the stages of a deck, of which the last is the one to time."""
        dims = {"dims": ["i0"]} if len(shape) == 1 else {}
        return [
            {"generate": {"shape": shape, **dims, "dtype": self.dtype, "arrays": self.inputs}},
            *self.preparation,
            self.stage,
        ]


def _random(kind: str) -> dict[str, str]:
    return {name: f"{kind}({seed})" for seed, name in enumerate("abc")}


def _grid(bins: int, low: float, high: float) -> list[dict[str, Any]]:
    return [{"of": name, "name": f"{name}_axis", "bins": bins, "range": [low, high]} for name in "abc"]


EXPRESSION = "sqrt(a*a + b*b) * c + where(a > b, a, 2*b)"
_POINTS = ((20_000_000,), (200_000_000,))
_VALUES = ((20_000_000,),) * 2
_IMAGE = ((2048, 2048), (8192, 8192))
_TENSOR = ((20, 20, 10, 10, 6, 8, 20), (20, 20, 10, 10, 12, 16, 20))
_TWO = {"a": "uniform(0)", "b": "uniform(1)"}
_ONE = {"a": "uniform(0)"}
_COMPLEX = {name: f"complex(uniform({seed}), uniform({seed + 3}))" for seed, name in enumerate("abc")}

COPY = Job("copy", _POINTS, "float64", _ONE, {"compute": {"r": "a"}}, ("r",), 0)

# fmt: off
JOBS = [
    Job("B1", _POINTS, "float64", _random("uniform"),
        {"bin": {"axes": _grid(128, 0, 1), "out": {"count": "n"}}}, ("n",), 0),
    Job("B2", _POINTS, "float64", {**_random("normal"), "v": "uniform(3)"},
        {"bin": {"axes": _grid(64, -4, 4), "value": "v", "out": {"count": "n", "mean": "m", "std": "s"}}},
        ("n", "m", "s"), 1e-7),
    Job("S1", ((320,) * 3, (768,) * 3), "float64", _ONE,
        {"stencil": {"in": "a", "kernel": "laplacian", "boundary": "periodic", "out": "r"}},
        ("r",), 1e-14),
    Job("S2", ((6144,) * 2, (16384,) * 2), "float32", _ONE,
        {"stencil": {"in": "a", "kernel": "gaussian", "sigma": 2, "out": "r"}}, ("r",), 2e-6),
    Job("C1", _IMAGE, "float32", _random("uniform"),
        {"covariance": {"bands": list("abc"), "size": 5, "out": "r"}}, ("r",), 2e-5),
    Job("C2", _IMAGE, "complex64", _COMPLEX,
        {"covariance": {"bands": list("abc"), "size": 7, "centered": False, "out": "r"}}, ("r",), 2e-6),
    Job("T1", _TENSOR, "float64", _ONE, {"permute": {"in": "a", "out": "r"}}, ("r",), 0, 6),
    Job("T2", _TENSOR, "float64", _ONE,
        {"reduce": {"in": "a", "axes": [1, 3, 5], "out": {"sum": "r"}}}, ("r",), 1e-13, 6),
    Job("T3", _TENSOR, "float64", _TWO,
        {"contract": {"spec": "abcdefg,efg->abcd", "in": ["a", "b"], "out": "r"}}, ("r",), 1e-13, 6,
        ({"compute": {"b": "b[0, 0, 0, 0]"}},)),
    Job("W1", _IMAGE, "float32", _ONE,
        {"window": {"in": "a", "size": 5, "boundary": "nearest", "out": {"median": "r"}}}, ("r",), 0),
    Job("M1", ((1024, 1024, 3, 3), (2048, 2048, 3, 3)), "float64", _ONE,
        {"matrix": {"in": "a", "out": {"eigenvalues": "r"}}}, ("r",), 1e-14, 2,
        ({"permute": {"in": "a", "axes": [0, 1, 3, 2], "out": "t"}}, {"compute": {"a": "a + t"}})),
    Job("E1", _POINTS, "float64", _random("uniform"), {"compute": {"r": EXPRESSION}}, ("r",), 1e-15),
    Job("P1", _POINTS, "float64", _random("uniform"),
        {"bin": {"axes": [{**axis, "periodic": True} for axis in _grid(128, 0, 1)], "method": "cic",
                 "out": {"weight": "r"}}}, ("r",), 1e-12),
    Job("P2", _POINTS, "float64", {**{name: f"127 * {x}" for name, x in _random("uniform").items()}, "g": "0"},
        {"sample": {"in": "g", "at": list("abc"), "out": "r"}}, ("r",), 1e-13, 0,
        ({"generate": {"shape": [128] * 3, "arrays": {"g": "uniform(3)"}}},)),
    Job("V1", ((100,) * 3, (256,) * 3), "float64", _ONE,
        {"solve": {"equation": "poisson", "in": "a", "boundary": "dirichlet", "out": "r"}}, ("r",), 1e-8),
    Job("O1", _VALUES, "float64", _ONE, {"sort": {"in": "a", "by": "a", "out": "r"}}, ("r",), 0),
    Job("O2", _VALUES, "float64", _ONE, {"scan": {"in": "a", "out": {"sum": "r"}}}, ("r",), 1e-12),
    Job("O3", _VALUES, "float64", _TWO, {"filter": {"in": "a", "where": "b", "out": "r"}}, ("r",), 0, 0,
        ({"compute": {"b": "b < 0.5"}},)),
    Job("O4", _VALUES, "float64", _ONE, {"reduce": {"in": "a", "q": 0.95, "out": {"quantile": "r"}}}, ("r",), 1e-15),
]
# fmt: on
