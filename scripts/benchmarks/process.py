"""Times miniapp's whole process against peers that are already imported. Both sides read from the page cache."""

from __future__ import annotations

import os
import shutil
import statistics
import time
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import h5py
import numpy as np

from . import ours
from .jobs import TITLES
from .speed import SLOW_SECONDS, agree

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    from .jobs import Stage
    from .peer import Array

ROUNDS = 7


@dataclass(frozen=True)
class FileJob:
    """A job on files. `make` writes the inputs into a folder, and each peer reads them there and returns `arrays`."""

    make: Callable[[Path], None]
    stages: list[Stage]
    arrays: list[str]
    peers: dict[str, Callable[[Path], Array]]
    tolerance: float = 0
    memory: str = ""


def _seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _disagreeing_peers(binary: Path, job: FileJob, folder: Path) -> list[str]:
    ours.run(binary, [*job.stages, {"write": {"file": "arrays.h5", "arrays": job.arrays}}], folder, repeats=1)
    with h5py.File(folder / "arrays.h5") as f:
        arrays = {name: f[name][...] for name in job.arrays}
    (folder / "arrays.h5").unlink()
    return [
        name
        for name, theirs in ((name, peer(folder)) for name, peer in job.peers.items())
        if not all(agree(np, array, np.asarray(theirs[key]), job.tolerance) for key, array in arrays.items())
    ]


def compare(binary: Path, name: str, job: FileJob, parent: Path) -> tuple[str, list[str]]:
    """Return the job's row, and the peers whose answer differs."""
    folder = parent / name
    folder.mkdir()
    job.make(folder)
    disagreeing = _disagreeing_peers(binary, job, folder)
    os.sync()
    run = partial(ours.run, binary, job.stages, folder, repeats=1, memory=job.memory)
    our_times: list[float] = []
    peer_times: dict[str, list[float]] = {peer: [] for peer in job.peers}
    for _ in range(ROUNDS):
        our_times.append(_seconds(run))
        for peer, times in peer_times.items():
            if sum(times) < 2 * SLOW_SECONDS:
                times.append(_seconds(partial(job.peers[peer], folder)))
    memory = f"{run().report['peak_bytes'] / 1e6:.0f}"
    shutil.rmtree(folder)
    medians = {peer: statistics.median(times) for peer, times in peer_times.items()}
    return ours.row(TITLES[name], statistics.median(our_times), memory, medians), disagreeing
