"""Runs one command that prints JSON, and caches its result in a file."""

import functools
import hashlib
import json
import os
import platform
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FORMAT_VERSION = 1
TIMEOUT_SECONDS = 1800

Json = dict[str, Any]


class ExperimentError(Exception):
    """An error whose message is shown to the user, without a traceback."""


def write_atomically(path: Path, text: str) -> None:
    """Writes `text` to a temporary file and renames it, so that `path` is never half-written."""
    temporary_path = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        temporary_path.write_text(text, encoding="utf-8")
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@functools.cache
def hash_file(path: str) -> str:
    """Returns the first 16 hexadecimal digits of the file's SHA-256."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@functools.cache
def describe_machine() -> Json:
    """Returns the commit, kernel, CPU and page size that are stored with every result."""
    def run_git(*arguments: str) -> str:
        return subprocess.run(["git", "-C", ROOT, *arguments], capture_output=True,
                              text=True).stdout.strip()

    changed = run_git("status", "--porcelain", "--untracked-files=no", "runtime", "tools")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {"commit": run_git("rev-parse", "--short=12", "HEAD") + ("+changes" if changed else ""),
            "kernel": platform.release(),
            "cpu": f"{len(os.sched_getaffinity(0))} x {model[1] if model else platform.machine()}",
            "page_size": os.sysconf("SC_PAGE_SIZE")}


@dataclass(frozen=True)
class Job:
    """One execution of `command`, whose record is stored at `path`."""

    path: Path
    command: tuple[str, ...]

    def hash_inputs(self) -> dict[str, str]:
        """Returns the hashes of the executable and the traces in the command, by file name."""
        return {Path(argument).name: hash_file(argument) for argument in self.command
                if os.path.isabs(argument) and os.path.isfile(argument)}

    def load_record(self) -> Json | None:
        """Returns the stored record, or None if there is none or an input has changed since."""
        if not self.path.exists():
            return None
        try:
            record: Json = json.loads(self.path.read_text(encoding="utf-8"))
            if record["version"] <= FORMAT_VERSION:
                return record if record["hashes"] == self.hash_inputs() else None
        except (ValueError, KeyError, TypeError):
            pass
        raise ExperimentError(f"{self.path} is corrupt or from a newer release; delete it")

    def run(self) -> None:
        """Runs the command and stores its record, whose "result" is None if memory ran out."""
        command_line = shlex.join(self.command)
        try:
            process = subprocess.run(self.command, capture_output=True, text=True, errors="replace",
                                     stdin=subprocess.DEVNULL, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise ExperimentError(f"{command_line} timed out after {TIMEOUT_SECONDS} s") from None
        # Running out of memory at a given heap limit is a result to report, not an error.
        if process.returncode != 0 and "out of memory" not in process.stderr:
            raise ExperimentError(f"{command_line} exited with status {process.returncode}: "
                                  f"{process.stderr.strip()}")
        result = json.loads(process.stdout) if process.returncode == 0 else None
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, json.dumps({
            "version": FORMAT_VERSION, "command": self.command, "hashes": self.hash_inputs(),
            "machine": describe_machine(), "result": result}))

    def format_shell_command(self) -> str:
        return shlex.join([str(ROOT / "experiments/run-job"), str(self.path), *self.command])
