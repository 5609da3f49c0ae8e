"""Runs miniapp on a deck, and reads its report."""

from __future__ import annotations

import json
import os
import subprocess
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlib import Path

    from .jobs import Stage

REPEATS = 5


@dataclass(frozen=True)
class Run:
    """The report of a deck whose last stage is the one of interest."""

    report: dict[str, Any]
    resident_bytes: int

    @property
    def stage(self) -> dict[str, Any]:
        """The last stage's part of the report."""
        return dict(self.report["stages"][-1])

    @property
    def seconds(self) -> float:
        """The last stage's median time."""
        return float(self.stage["seconds"])

    @property
    def bandwidth(self) -> float:
        """The bytes of the last stage's inputs and results, divided by its time."""
        return float(self.stage["bytes"] / self.seconds)


def row(title: str, seconds: float, of_copy: str, peers: dict[str, float]) -> str:
    """Return a row of the manual's table. The ratio is taken against the fastest of the peers."""

    def milliseconds(time: float) -> str:
        return f"{1e3 * time:.{0 if time > 0.1 else 1 if time > 0.01 else 2}f}"  # noqa: PLR2004

    first, *others = (f"{name} {milliseconds(time)}" for name, time in sorted(peers.items(), key=lambda peer: peer[1]))
    ratio = min(peers.values()) / seconds
    digits = 0 if ratio >= 10 else 2  # noqa: PLR2004
    return f"| {title} | {milliseconds(seconds)} | {of_copy} | {first} | {ratio:.{digits}f} | {', '.join(others)} |"


def run(  # noqa: PLR0913
    binary: Path,
    stages: list[Stage],
    folder: Path,
    *,
    repeats: int = REPEATS,
    threads: int = 0,
    ranks: int = 1,
    memory: str = "",
) -> Run:
    """Run a deck in `folder`: on all cores by default, or else on `threads` threads or on `ranks` one-thread ranks."""
    (folder / "deck.yaml").write_text(json.dumps({"stages": stages}))
    command = [str(binary), "--quiet", "--repeat", str(repeats), "--report", "report.json", "deck.yaml"]
    command += ["--memory", memory] if memory else []
    environment = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "cores", **os.environ}
    if ranks > 1:
        command, threads = ["mpiexec", "-n", str(ranks), "--bind-to", "core", *command], 1
    if threads > 0:
        environment["OMP_NUM_THREADS"] = str(threads)
    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, env=environment, stderr=log) as child:  # noqa: S603
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit((folder / "log").read_text())
    return Run(json.loads((folder / "report.json").read_text()), 1024 * usage.ru_maxrss)
