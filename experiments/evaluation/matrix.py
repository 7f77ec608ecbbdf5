"""Runs the jobs that have no result yet, and loads the results."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .context import ExperimentContext, RunConfiguration
from .jobs import ExperimentError, Job, Json
from .samples import Row, Sample, Samples

# The keys of a result that are copied to runs.csv.
RUN_MEASURES = ("mover", "checksum", "heap_limit_bytes", "allocated_bytes", "gc_count",
                "bytes_copied", "bytes_remapped", "bytes_kept", "gc_cpu_ms", "stall_ms",
                "pause_p99_ms", "pause_max_ms", "cpu_ms", "wall_ms", "peak_rss_bytes")


def list_pending_jobs(context: ExperimentContext, configurations: list[RunConfiguration],
                      timed: bool, round_count: int) -> list[Job]:
    """Returns the timed or the counted jobs that have no valid record, ordered by round.

    A round runs every configuration once, so drift in the machine's speed affects all equally.
    """
    jobs = [context.make_job(configuration, round_index)
            for round_index in range(round_count if timed else 1)
            for configuration in configurations if configuration.timed == timed]
    return [job for job in dict.fromkeys(jobs) if job.load_record() is None]


def run_jobs(title: str, jobs: list[Job], worker_count: int) -> list[str]:
    """Runs `jobs` and shows their progress. Returns an error message for each one that failed."""
    def try_job(job: Job) -> str | None:
        try:
            job.run()
        except (ExperimentError, OSError) as error:
            return str(error)
        return None

    start, errors = time.monotonic(), []
    pool = ThreadPoolExecutor(worker_count)
    try:
        for done_count, error in enumerate(pool.map(try_job, jobs), 1):
            errors += [error] if error else []
            seconds_per_job = (time.monotonic() - start) / done_count
            minutes, seconds = divmod(round(seconds_per_job * (len(jobs) - done_count)), 60)
            if sys.stderr.isatty():
                print(f"\r\x1b[K{title}: {done_count} of {len(jobs)}, {minutes}:{seconds:02} left",
                      end="", file=sys.stderr, flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    if jobs:
        print("\r\x1b[K" * sys.stderr.isatty() +
              f"{title}: {len(jobs)} jobs in {time.monotonic() - start:.0f} s", file=sys.stderr)
    return errors


def load_records(context: ExperimentContext, configuration: RunConfiguration) -> list[Json]:
    """Returns the record of every completed round, including those of earlier invocations."""
    records: list[Json] = []
    while record := context.make_job(configuration, len(records)).load_record():
        records.append(record)
    return records


def load_samples(context: ExperimentContext, configurations: list[RunConfiguration],
                 partial: bool) -> Samples | None:
    """Returns None if a configuration has not run. With `partial`, skips it instead."""
    samples = []
    for configuration in configurations:
        results = [record["result"] for record in load_records(context, configuration)]
        if results:
            samples.append(Sample(configuration.labels, [] if None in results else results))
        elif not partial:
            return None
    return Samples(samples)


def verify_checksums(context: ExperimentContext, configurations: list[RunConfiguration]) -> None:
    """Raises ExperimentError if two runs of the same work ended with different object graphs."""
    first_record_by_work: dict[object, Json] = {}
    for configuration in configurations:
        for record in load_records(context, configuration):
            run = record["result"] or {}
            if "checksum" not in run:
                continue
            work = (*run["inputs"], run["allocated_bytes"], run["peak_live_bytes"])
            first = first_record_by_work.setdefault(work, record)
            if first["result"]["checksum"] != run["checksum"]:
                raise ExperimentError(
                    "these runs end with different checksums, so a collector has corrupted the "
                    f"heap:\n{record['command']}\n{first['command']}")


def describe_runs(context: ExperimentContext, configurations: list[RunConfiguration]) -> list[Row]:
    """Returns the rows of runs.csv: one for each round of each distinct command."""
    rows = []
    for configuration in {each.command: each for each in configurations}.values():
        for round_number, record in enumerate(load_records(context, configuration), 1):
            result = record["result"] or {}
            arguments = (Path(argument).name for argument in record["command"])
            trace_hashes = list(record["hashes"].values())[1:]  # The first is the executable's.
            rows.append({"command": " ".join(arguments), "round": round_number, **record["machine"],
                         "trace_sha256": trace_hashes[-1] if trace_hashes else "",
                         **{key: result.get(key, "") for key in RUN_MEASURES}})
    return rows
