"""Runs miniapp."""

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
        """Its median time."""
        return float(self.stage["seconds"])

    @property
    def bandwidth(self) -> float:
        """Its inputs and results, in bytes a second."""
        return float(self.stage["bytes"] / self.seconds)


def run(binary: Path, stages: list[Stage], folder: Path) -> Run:
    """Run a deck in `folder`."""
    (folder / "deck.yaml").write_text(json.dumps({"stages": stages}))
    command = [str(binary), "--quiet", "--repeat", str(REPEATS), "--report", "report.json", "deck.yaml"]
    environment = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "cores", **os.environ}
    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, env=environment, stderr=log) as child:  # noqa: S603
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit((folder / "log").read_text())
    return Run(json.loads((folder / "report.json").read_text()), 1024 * usage.ru_maxrss)
