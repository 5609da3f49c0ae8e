"""Times a call of the C++ library, and one of the Python module, beside the stage that does the same."""

from __future__ import annotations

import importlib
import json
import os
import statistics
import subprocess
import sys
import timeit
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import ours

if TYPE_CHECKING:
    from .jobs import Job

# calls.cpp has these jobs.
IN_LIBRARY = ["B1", "S1", "S2", "C1", "T1", "T2", "T3", "W1", "P1", "P2", "V1", "O2"]
ROUNDS = 3


def _python_seconds(stages: list[dict[str, Any]], inputs: list[str], outputs: list[str]) -> float:
    miniapp = importlib.import_module("miniapp")
    arrays = miniapp.run(stages[:-1], outputs=inputs)
    if miniapp.backend == "CUDA":
        arrays = {name: importlib.import_module("cupy").asarray(array) for name, array in arrays.items()}
    return statistics.median(timeit.repeat(lambda: miniapp.run(stages[-1:], arrays, outputs), number=1, repeat=7))


def _small_call_seconds() -> float:
    miniapp = importlib.import_module("miniapp")
    u = importlib.import_module("cupy" if miniapp.backend == "CUDA" else "numpy").ones((8, 8))
    return statistics.median(timeit.repeat(lambda: miniapp.stencil(u, kernel="box", size=3), number=20, repeat=50)) / 20


def measure(binary: Path, jobs: list[Job], folder: Path, *, gpu: bool) -> None:
    """Print a row for each job, with the times of the calls as multiples of the stage's."""
    program = binary.parent / "miniapp_calls"
    if not program.is_file():
        message = f"{program} is missing; run scripts/test, and then scripts/build PRESET miniapp_calls"
        raise SystemExit(message)
    paths = [str(binary.parent / "python"), str(Path(__file__).parents[1])]
    environment = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "cores", **os.environ, "PYTHONPATH": os.pathsep.join(paths)}

    def seconds_of(*command: object) -> list[float]:
        words = [str(word) for word in command]
        return [float(line) for line in subprocess.check_output(words, env=environment, text=True).split()]  # noqa: S603

    python = [sys.executable, "-W", "ignore", "-m", __name__]
    print("| Job | Stage, ms | C++ | With a Workspace | And LayoutLeft | Python |\n" + "|---" * 6 + "|")
    for job in (job for job in jobs if job.name in IN_LIBRARY):
        shape = job.shape(gpu=gpu)
        arguments = json.dumps([job.stages(shape), list(job.inputs), job.outputs])
        rounds = [
            [
                ours.run(binary, job.stages(shape), folder, repeats=7).seconds,
                *seconds_of(program, job.name, *shape),
                *seconds_of(*python, arguments),
            ]
            for _ in range(1 if gpu else ROUNDS)
        ]
        stage, *calls = map(min, zip(*rounds, strict=True))
        print(f"| {job.title} | {1e3 * stage:.3g} |" + "".join(f" {seconds / stage:.2f} |" for seconds in calls))
    print(f"\nA call from Python on 8 x 8 cells takes {1e3 * seconds_of(*python)[0]:.2f} ms.")


if __name__ == "__main__":
    print(_python_seconds(*json.loads(sys.argv[1])) if sys.argv[1:] else _small_call_seconds())
