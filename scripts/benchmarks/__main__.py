"""The command line of scripts/bench."""

from __future__ import annotations

import argparse
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from . import calls, cliffs, forms, ranks, scaling, threads
from .jobs import JOBS, TITLES, Job

if TYPE_CHECKING:
    from collections.abc import Iterable

# These run mostly on the host, and so are left out by default where kernels run on a GPU.
FILE_JOBS = ["A1", "A2", "A3", "A4", "A5", "A6", "A7", "A8", "R1", "F1", "F2", "F3", "F4", "F5"]


def _print_table(results: Iterable[tuple[str, list[str]]], third_column: str) -> list[str] | None:
    """Print the rows as they come. Return them, unless an answer differed."""
    rows: list[str] = []
    agree = True
    for row, disagreeing in results:
        if not rows:
            print(f"\n| Job | Ours, ms | {third_column} | Fastest peer, ms | Ratio | Others, ms |\n" + "|---" * 6 + "|")
        rows.append(row)
        print(row + (f"\nTHE ANSWER DIFFERS from that of {', '.join(disagreeing)}" if disagreeing else ""))
        agree = agree and not disagreeing
    return rows if agree else None


def _compare_all(
    binary: Path, jobs: list[Job], files: list[str], folder: Path, *, gpu: bool
) -> dict[str, list[str] | None]:
    """Return the rows of each table, by its heading in the manual."""
    # The peers are imported late, because a child process inherits this process's peak memory as its own starting peak.
    tables = {}
    if files:
        results = importlib.import_module(".files", __package__).compare(binary, files, folder)
        tables["From file to file"] = _print_table(results, "Memory, MB")
    if jobs:
        results = importlib.import_module(".speed", __package__).compare(binary, jobs, folder, gpu=gpu)
        tables["Kernels on a GPU" if gpu else "Kernels on a CPU"] = _print_table(results, "Share of copy")
    return tables


def _measure_alone(arguments: argparse.Namespace, binary: Path, jobs: list[Job], folder: Path, *, gpu: bool) -> None:
    """Run one of the modes that have no peers."""
    if arguments.ranks:
        ranks.measure(binary, jobs, folder, scale=arguments.ranks)
    elif arguments.calls:
        calls.measure(binary, jobs, folder, gpu=gpu)
    elif arguments.threads:
        threads.measure(binary, jobs, folder)
    else:
        (scaling if arguments.scaling else cliffs).measure(binary, jobs, folder, gpu=gpu)


def main() -> int:
    """Run the benchmarks, and return 1 if any answer differs from a peer's, or any form is too slow."""
    names = FILE_JOBS + [job.name for job in JOBS]
    choices = ", ".join(f"{name} ({TITLES[name]})" for name in names)
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Times miniapp beside its peers.")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {choices}; all by default")
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[2] / "build/openmp/miniapp")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="put the rows and their chart in docs/performance.md")
    mode.add_argument("--scaling", action="store_true", help="measure memory, and ten times the size, instead")
    mode.add_argument("--cliffs", action="store_true", help="measure awkward shapes, types and points instead")
    mode.add_argument("--forms", action="store_true", help="measure other sizes, bands and functions instead")
    mode.add_argument("--calls", action="store_true", help="measure C++ and Python beside the stages instead")
    mode.add_argument("--threads", action="store_true", help="measure the speed-up on more threads instead")
    mode.add_argument("--ranks", type=float, metavar="SCALE", help="measure MPI against threads, at SCALE x the size")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(names):
        parser.error(f"there is no job {unknown.pop()}; choose from {' '.join(names)}")
    binary = arguments.binary.resolve()
    if not binary.is_file():
        parser.error(f"{binary} is missing; run scripts/build")

    jobs = [job for job in JOBS if job.name in (arguments.jobs or names)]
    version = subprocess.check_output([binary, "--version"], text=True)  # noqa: S603
    gpu = "CUDA" in version
    if arguments.ranks and "MPI:" not in version:
        parser.error("--ranks needs --binary build/mpi/miniapp")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.forms:
            return 0 if forms.measure(binary, Path(folder), gpu=gpu) else 1
        if arguments.ranks or arguments.threads or arguments.scaling or arguments.cliffs or arguments.calls:
            _measure_alone(arguments, binary, jobs, Path(folder), gpu=gpu)
            return 0
        files = [name for name in FILE_JOBS if name in arguments.jobs or not (arguments.jobs or gpu)]
        tables = _compare_all(binary, jobs, files, Path(folder), gpu=gpu)
    if None in tables.values():
        return 1
    if arguments.write:
        importlib.import_module(".manual", __package__).write(tables)
    return 0


sys.exit(main())
