"""Reading files: our whole process against a peer that is already imported, both from the page cache."""

from __future__ import annotations

import statistics
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import h5py
import numpy as np
import pyarrow as pa
from pyarrow import csv

from . import ours

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    from .peer import Array

ROUNDS = 7


@dataclass(frozen=True)
class FileJob:
    """`make` writes the file, and `read` is the peer."""

    make: Callable[[Path], None]
    arrays: list[str]
    peer: str
    read: Callable[[Path], Array]
    target: float


def _make_table(path: Path) -> None:
    random = np.random.default_rng(0)
    csv.write_csv(pa.table({name: random.random(4_000_000) for name in "abcd"}), path)


def _make_chunks(path: Path) -> None:
    values = np.random.default_rng(0).random((384,) * 3, np.float32)
    with h5py.File(path, "w") as f:
        f.create_dataset("a", data=values, chunks=(64,) * 3, shuffle=True, compression="gzip")


def _read_chunks(path: Path) -> Array:
    with h5py.File(path) as f:
        return {"a": f["a"][...]}


JOBS = {
    "F1": FileJob(_make_table, list("abcd"), f"pyarrow {pa.__version__}", csv.read_csv, 1.2),
    "F2": FileJob(_make_chunks, ["a"], f"h5py {h5py.__version__}", _read_chunks, 1.0),
}


def _seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _race(binary: Path, name: str, folder: Path) -> bool:
    job, path = JOBS[name], folder / "input"
    job.make(path)
    read = {"read": {"file": path.name, "arrays": job.arrays}}
    ours.run(binary, [read, {"write": {"file": "arrays.h5", "arrays": job.arrays}}], folder)
    with h5py.File(folder / "arrays.h5") as f:
        theirs = job.read(path)
        agree = all(np.array_equal(f[array][...], np.asarray(theirs[array])) for array in job.arrays)
    (folder / "arrays.h5").unlink()
    rounds = [
        (_seconds(lambda: ours.run(binary, [read], folder)), _seconds(lambda: job.read(path))) for _ in range(ROUNDS)
    ]
    own, peer = (statistics.median(times) for times in zip(*rounds, strict=True))
    verdict = f"{job.target:g}{'' if peer / own >= job.target else ' (missed)'}"
    print(f"| {name} | {1e3 * own:.0f} | {job.peer}: {1e3 * peer:.0f} | {peer / own:.2f} | {verdict} |")
    if not agree:
        print(f"{name}: THE ANSWER DIFFERS from that of {job.peer}")
    return agree


def compare(binary: Path, names: list[str], folder: Path) -> bool:
    """Print a row for each job, and return whether every answer agreed."""
    print("\n| Job | Ours, ms | Peer, ms | Ratio | Target |\n" + "|---" * 5 + "|")
    agreements = [_race(binary, name, folder) for name in names]
    return all(agreements)
