"""Runs clang-tidy on every C++ source that git tracks. Headers are checked through the sources that include them.

Most of clang-tidy's time goes into the headers of Kokkos and the standard library. So the sources are checked in a few
large batches, each with the flags of all its members. A batch is joined into one file rather than included from one,
because some checks look only at the main file. Locations in the messages are translated back.

usage: python3 .ci/tidy.py BUILD_FOLDER
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# The flags that affect what the compiler sees or warns of. CMake puts a path that has spaces in double quotes.
FLAG = r'(?<= )(?:-isystem |-[DIW]|-std=|-march=|-fopenmp)(?:"[^"]*"|\S)*'


def sources_of(unit: Path) -> list[Path]:
    """Return the sources that a translation unit consists of."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'^#include "(.*)"', unit.read_text(), re.MULTILINE)]


def check(database: Path, unit: Path, sources: list[Path]) -> bool:
    """Print what clang-tidy finds in `unit`, which is `sources` end to end, and return whether it passes."""
    origins = [f"{source}:{n + 1}" for source in sources for n in range(source.read_bytes().count(b"\n"))]
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "-p", str(database), str(unit)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)  # noqa: S603
    if result.returncode != 0:
        output = result.stdout + result.stderr
        sys.stdout.write(re.sub(re.escape(str(unit)) + r":(\d+)", lambda match: origins[int(match[1]) - 1], output))
    return result.returncode == 0


def main() -> int:
    """Return 1 if clang-tidy finds anything."""
    build = Path(sys.argv[1]).resolve()
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    units: dict[Path, list[Path]] = {}
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        sources = sources_of(Path(entry["file"]))
        parts = sources[0].resolve().relative_to(ROOT).parts
        folder = sources[0].stem if parts[0] in {"examples", "scripts"} else parts[0]  # These have a main() each.
        unit = database / f"{folder}{'_kokkos' if '-DKOKKOS_DEPENDENCE' in entry['command'] else ''}.cpp"
        units.setdefault(unit, []).extend(sources)
        flags.setdefault(unit, []).extend(re.findall(FLAG, entry["command"]))
        flags[unit].append(f'-I"{sources[0].parent}"' if parts[0] == "examples" else "")
    for unit, sources in units.items():
        unit.write_bytes(b"".join(source.read_bytes() for source in sources))

    # A source that this build leaves out is checked alone, with the flags of the other sources.
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp"], cwd=ROOT, text=True).splitlines()  # noqa: S607
    built = {source.resolve() for sources in units.values() for source in sources}
    units |= {ROOT / name: [ROOT / name] for name in tracked if ROOT / name not in built}

    commands = []
    for unit in units:
        command = " ".join(["c++", *dict.fromkeys(flags.get(unit, flags[database / "src.cpp"])), "-c", f'"{unit}"'])
        commands.append({"directory": str(build), "file": str(unit), "command": command})
    (database / "compile_commands.json").write_text(json.dumps(commands))

    largest_first = sorted(units, key=lambda unit: -unit.stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda unit: check(database, unit, units[unit]), largest_first))
    return 0 if all(passed) else 1


sys.exit(main())
