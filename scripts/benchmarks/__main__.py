"""The command line of scripts/bench."""

from __future__ import annotations

import argparse
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

from . import scaling
from .jobs import JOBS


def main() -> int:
    """Return 1 if any answer differs from a peer's."""
    names = [job.name for job in JOBS]
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Times miniapp beside its peers.")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {' '.join(names)}; all by default")
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[2] / "build/openmp/miniapp")
    parser.add_argument("--scaling", action="store_true", help="measure memory, and ten times the size, instead")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(names):
        parser.error(f"there is no job {unknown.pop()}; choose from {' '.join(names)}")
    binary = arguments.binary.resolve()
    if not binary.is_file():
        parser.error(f"{binary} is missing; run scripts/build")

    jobs = [job for job in JOBS if job.name in (arguments.jobs or names)]
    gpu = "CUDA" in subprocess.check_output([binary, "--version"], text=True)  # noqa: S603
    with tempfile.TemporaryDirectory() as folder:
        if arguments.scaling:
            scaling.measure(binary, jobs, Path(folder), gpu=gpu)
            return 0
        # Imported late, because a child's peak memory starts from this process's.
        speed = importlib.import_module(".speed", __package__)
        return 0 if speed.compare(binary, jobs, Path(folder), gpu=gpu) else 1


sys.exit(main())
