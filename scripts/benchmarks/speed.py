"""Ours against the peers, on the same arrays."""

from __future__ import annotations

import importlib
import statistics
import time
from typing import TYPE_CHECKING

import h5py

from . import ours
from .jobs import COPY

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path
    from types import ModuleType

    from .jobs import Job
    from .peer import Array, Peer

SLOW_SECONDS = 2  # A peer slower than this is timed once.
ROUNDS = 5  # Ours, a copy and the fastest peer take turns, so that all meet the same neighbours on a shared machine.


def _time(peer: Peer) -> tuple[float, tuple[Array, ...]]:
    answer = peer.run()  # Compiles, and warms the caches.
    times: list[float] = []
    while len(times) < ours.REPEATS and sum(times) < SLOW_SECONDS * max(len(times), 1):
        del answer
        start = time.perf_counter()
        answer = peer.run()
        times.append(time.perf_counter() - start)
    return statistics.median(times), peer.results(answer)


def agree(xp: ModuleType, got: Array, want: Array, tolerance: float) -> bool:
    """Tell whether two arrays have NaN in the same places, and are otherwise within `tolerance` of the largest."""
    if got.shape != want.shape or not bool((xp.isnan(got) == xp.isnan(want)).all()):
        return False
    return bool(xp.nanmax(abs(got - want)) <= tolerance * xp.nanmax(abs(want)))


def _copy(binary: Path, folder: Path, *, gpu: bool) -> ours.Run:
    return ours.run(binary, COPY.stages(COPY.shape(gpu=gpu)), folder)


def _race(binary: Path, job: Job, peers: ModuleType, folder: Path, gpu_copy: ours.Run | None) -> tuple[str, list[str]]:
    """Return the job's row, and the peers whose answer differs. A GPU has no neighbours, so its copy is timed once."""
    gpu = gpu_copy is not None
    shape = job.shape(gpu=gpu)
    write = {"write": {"file": "arrays.h5", "arrays": [*job.inputs, *job.outputs]}}
    ours.run(binary, [*job.stages(shape), write], folder)
    with h5py.File(folder / "arrays.h5") as f:
        inputs, outputs = ([peers.xp.asarray(f[name][...]) for name in names] for names in (job.inputs, job.outputs))
    (folder / "arrays.h5").unlink()

    field = list(peers.PEERS[job.name](*inputs))
    times, disagreeing = {}, []
    for peer in field:
        times[peer.name], theirs = _time(peer)
        if not all(agree(peers.xp, a, b, job.tolerance) for a, b in zip(outputs, theirs, strict=True)):
            disagreeing.append(peer.name)
        del theirs
        peers.release()

    fastest = min((peer for peer in field if peer.competes), key=lambda peer: times[peer.name])
    own, shares, rival = [], [], []
    for _ in range(ROUNDS):
        run = ours.run(binary, job.stages(shape), folder)
        own.append(run.seconds)
        shares.append(run.bandwidth / (gpu_copy or _copy(binary, folder, gpu=False)).bandwidth)
        rival.append(_time(fastest)[0])
    del times[fastest.name]
    times = {fastest.name: statistics.median(rival), **dict(sorted(times.items(), key=lambda entry: entry[1]))}
    share = f"{statistics.median(shares):.0%}"
    return ours.row(job.name, statistics.median(own), share, times, job.goals[gpu]), disagreeing


def compare(binary: Path, jobs: list[Job], folder: Path, *, gpu: bool) -> Iterator[tuple[str, list[str]]]:
    """Yield each job's row, and the peers whose answer differs."""
    peers = importlib.import_module(".gpu_peers" if gpu else ".cpu_peers", __package__)
    print("Peers:", ", ".join(f"{name} {importlib.import_module(name).__version__}" for name in peers.PACKAGES))
    copy = _copy(binary, folder, gpu=gpu)
    print(f"Copy: {copy.bandwidth / 1e9:.1f} GB/s on {copy.report['backend']}, {copy.report['threads']} thread(s)")
    for job in jobs:
        yield _race(binary, job, peers, folder, copy if gpu else None)
        peers.release()
