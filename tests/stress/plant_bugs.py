#!/usr/bin/python3
"""Plants one bug at a time in the runtime, and checks that the quick tests catch it.

The sources are never changed: an edited copy of one file is compiled, and linked into the tests
in front of the library.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
# The suites to run, as paths within the build directory.
SUITES = [Path("tests/stress/stress_test"), Path("tests/runtime/conformance/conformance_test")]

Bug = dict[str, str]


def compile_with_bug(bug: Bug, build: Path, work_directory: Path) -> Path | None:
    """Compiles the edited source. Returns its object file, or None unless "old" occurs once."""
    source = SCRIPT_DIRECTORY.parents[1] / "runtime" / bug["file"]
    text = source.read_text()
    if text.count(bug["old"]) != 1:
        return None
    copy = work_directory / source.name
    copy.write_text(text.replace(bug["old"], bug["new"]))
    entries = json.loads((build / "compile_commands.json").read_text())
    command = shlex.split(next(e["command"] for e in entries if Path(e["file"]) == source))
    planted = work_directory / "planted.o"
    command[command.index("-o"):] = ["-w", "-o", planted, "-c", copy]
    subprocess.run(command, cwd=build, check=True)
    return planted


def link_suite(suite: str, planted: Path, build: Path, work_directory: Path) -> Path:
    """Links `suite` with the object file `planted` before the library, and returns its path."""
    lines = subprocess.check_output(["ninja", "-t", "commands", suite], cwd=build, text=True)
    command = shlex.split(lines.splitlines()[-1].split("&&")[1])
    index = command.index("-o")
    command[index:index + 2] = [planted, "-o", work_directory / suite]
    subprocess.run(command, cwd=build, check=True)
    return work_directory / suite


def find_failure(program: Path, timeout: float) -> str | None:
    """Runs `program`. Returns the name of the test that failed, "a timeout", or None on success."""
    try:
        run = subprocess.run([program, "--gtest_fail_fast"], capture_output=True, text=True,
                             errors="replace", timeout=timeout)
    except subprocess.TimeoutExpired:
        return "a timeout"
    if run.returncode == 0:
        return None
    # The first test that failed or, after a crash, the last that started.
    failed = re.findall(r"^\[  FAILED  \] ([^, ]+)", run.stdout, re.MULTILINE)
    started = re.findall(r"^\[ RUN      \] (.+)", run.stdout, re.MULTILINE)
    return (failed + started[::-1] + ["start-up"])[0]


def try_bug(bug: Bug, build: Path, timeout: float) -> tuple[bool, str]:
    """Returns whether the outcome is the expected one, and a description of the outcome."""
    with tempfile.TemporaryDirectory() as directory:
        planted = compile_with_bug(bug, build, Path(directory))
        if planted is None:
            return False, "STALE: update its text in planted_bugs.toml"
        for suite in SUITES:
            failure = find_failure(link_suite(suite.name, planted, build, Path(directory)), timeout)
            if failure:
                return True, f"caught by {failure}"
    if "needs" in bug:
        return True, f"not caught; it needs {bug['needs']}"
    return False, "MISSED"


def main() -> int:
    bugs = tomllib.loads((SCRIPT_DIRECTORY / "planted_bugs.toml").read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build directory with tests and UNITY=OFF")
    parser.add_argument("--only", nargs="+", choices=bugs, default=list(bugs), metavar="BUG")
    parser.add_argument("--timeout", type=float, default=120,
                        help="seconds after which a suite counts as hung")
    options = parser.parse_args()
    build = options.build.resolve()
    subprocess.run(["ninja", "--quiet", *SUITES], cwd=build, check=True)
    # A suite that fails without any bug would appear to catch them all.
    for suite in SUITES:
        if failure := find_failure(build / suite, options.timeout):
            print(f"{suite.name} fails without a planted bug ({failure}); fix that first, or raise "
                  f"--timeout from {options.timeout:g} if it timed out", file=sys.stderr)
            return 1
    status = 0
    for name in options.only:
        as_expected, outcome = try_bug(bugs[name], build, options.timeout)
        print(f"{name:36} {outcome}", flush=True)
        status |= not as_expected
    return status


if __name__ == "__main__":
    sys.exit(main())
