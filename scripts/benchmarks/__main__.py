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

FILE_JOBS = ["F1", "F2"]  # They run on the host, and so are left out by default where kernels run on a GPU.


def main() -> int:
    """Return 1 if any answer differs from a peer's."""
    names = [job.name for job in JOBS] + FILE_JOBS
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
        agree = True
        if jobs:
            agree &= importlib.import_module(".speed", __package__).compare(binary, jobs, Path(folder), gpu=gpu)
        if files := [name for name in FILE_JOBS if name in arguments.jobs or not (arguments.jobs or gpu)]:
            agree &= importlib.import_module(".files", __package__).compare(binary, files, Path(folder))
        return 0 if agree else 1


sys.exit(main())
