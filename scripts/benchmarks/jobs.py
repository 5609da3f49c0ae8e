"""The benchmark jobs, as decks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

Stage = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """One stage on generated arrays. Pairs are for the CPU and for the GPU."""

    name: str
    rank: int
    sides: tuple[int, int]
    dtype: str
    inputs: dict[str, str]
    stage: Stage
    outputs: tuple[str, ...]
    targets: tuple[float, float] | None  # The least ratio of the fastest peer's time to ours.
    tolerance: float  # Of the largest magnitude in each result.

    def shape(self, *, gpu: bool, scale: float = 1) -> list[int]:
        """Return the inputs' shape, with about `scale` times the usual number of elements."""
        return [round(self.sides[gpu] * scale ** (1 / self.rank))] * self.rank

    def stages(self, shape: list[int]) -> list[Stage]:
        """Return the stages of a deck, of which the second is the one to time."""
        return [{"generate": {"shape": shape, "dtype": self.dtype, "arrays": self.inputs}}, self.stage]


def _random(kind: str) -> dict[str, str]:
    return {name: f"{kind}({seed})" for seed, name in enumerate("abc")}


def _grid(bins: int, low: float, high: float) -> list[dict[str, Any]]:
    return [{"of": name, "name": f"{name}_axis", "bins": bins, "range": [low, high]} for name in "abc"]


EXPRESSION = "sqrt(a*a + b*b) * c + where(a > b, a, 2*b)"
_POINTS = (20_000_000, 200_000_000)
_ONE = {"a": "uniform(0)"}
_COMPLEX = {name: f"complex(uniform({seed}), uniform({seed + 3}))" for seed, name in enumerate("abc")}

COPY = Job("copy", 1, _POINTS, "float64", _ONE, {"compute": {"r": "a"}}, ("r",), None, 0)

# fmt: off
JOBS = [
    Job("B1", 1, _POINTS, "float64", _random("uniform"),
        {"bin": {"axes": _grid(128, 0, 1), "out": {"count": "n"}}}, ("n",), (2.5, 1.0), 0),
    Job("B2", 1, _POINTS, "float64", {**_random("normal"), "v": "uniform(3)"},
        {"bin": {"axes": _grid(64, -4, 4), "value": "v", "out": {"count": "n", "mean": "m", "std": "s"}}},
        ("n", "m", "s"), (2, 1.2), 1e-7),
    Job("S1", 3, (320, 768), "float64", _ONE,
        {"stencil": {"in": "a", "kernel": "laplacian", "boundary": "periodic", "out": "r"}}, ("r",), (0.9, 1.0), 1e-14),
    Job("S2", 2, (6144, 16384), "float32", _ONE,
        {"stencil": {"in": "a", "kernel": "gaussian", "sigma": 2, "out": "r"}}, ("r",), (2, 3), 2e-6),
    Job("C1", 2, (2048, 8192), "float32", _random("uniform"),
        {"covariance": {"bands": list("abc"), "size": 5, "out": "r"}}, ("r",), (8, 5.5), 2e-5),
    Job("C2", 2, (2048, 8192), "complex64", _COMPLEX,
        {"covariance": {"bands": list("abc"), "size": 7, "centered": False, "out": "r"}}, ("r",), (6, 4), 2e-6),
    Job("E1", 1, _POINTS, "float64", _random("uniform"), {"compute": {"r": EXPRESSION}}, ("r",), (3, 0.85), 1e-15),
]
# fmt: on
