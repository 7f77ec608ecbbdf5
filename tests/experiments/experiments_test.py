"""Tests the statistics and the jobs of experiments/run, and one experiment from end to end."""

import csv
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from evaluation.context import RunConfiguration, ExperimentContext
from evaluation.figures.pauses import compute_min_utilization
from evaluation.jobs import ROOT, ExperimentError, Job, hash_file
from evaluation.report import replace_block
from evaluation.samples import Sample, Samples, estimate_median

BUILD = Path(os.environ["LIFELINE_BUILD_DIR"])


class StatisticsTest(unittest.TestCase):
    def test_the_interval_of_five_runs_is_their_range(self):
        self.assertEqual(estimate_median([5, 1, 9, 2, 3]),
                         {"value": 3, "low": 1, "high": 9, "runs": 5})

    def test_more_runs_narrow_the_interval_as_the_sign_test_does(self):
        median = estimate_median(range(1, 21))
        self.assertEqual((median["low"], median["high"]), (6, 15))

    def test_ratios_are_paired_by_round_and_then_averaged_over_programs(self):
        times = {("a", "ours"): [1, 10], ("a", "base"): [4, 40],
                 ("b", "ours"): [3, 30], ("b", "base"): [3, 30], ("c", "ours"): []}
        samples = Samples(Sample({"program": program, "collector": collector},
                                 [{"ms": time} for time in runs])
                          for (program, collector), runs in times.items())
        pair = ({"collector": "ours"}, {"collector": "base"})
        self.assertEqual(samples.estimate_ratio("ms", "ab", *pair),
                         {"value": 0.5, "low": 0.5, "high": 0.5, "runs": 2})
        self.assertIsNone(samples.estimate_ratio("ms", "abc", *pair))

    def test_utilization_sums_the_pauses_of_the_worst_window(self):
        pauses = [(0, 1), (50, 52), (57, 62)]
        self.assertEqual(compute_min_utilization(pauses, 4), 0)
        self.assertEqual(compute_min_utilization(pauses, 10), 0.5)

    def test_only_the_marked_block_of_a_page_is_rewritten(self):
        page = "Mine.\n<!-- a -->\nold\n<!-- end -->\nMine too.\n<!-- b -->\nb\n<!-- end -->\n"
        self.assertEqual(replace_block(page, "a", "new \\1\n"), page.replace("old", "new \\1"))


class TemporaryDirectoryTestCase(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="life line é ")
        self.directory = Path(self.enterContext(directory))

    def run_experiments(self, *arguments, status=0):
        process = subprocess.run([ROOT / "experiments/run", "--build", BUILD,
                                  "--out", self.directory / "out", *arguments],
                                 capture_output=True, text=True)
        self.assertEqual(process.returncode, status, process.stderr)
        return process


class JobTest(TemporaryDirectoryTestCase):
    def test_a_failed_job_writes_no_file(self):
        with self.assertRaisesRegex(ExperimentError, "status 3: broken"):
            Job(self.directory / "a.json", ("sh", "-c", "echo broken >&2; exit 3")).run()
        self.assertEqual(list(self.directory.iterdir()), [])

    def test_running_out_of_memory_is_a_result(self):
        command = (str(BUILD / "lifeline"), "run", "splay", "--heap", "1M")
        job = Job(self.directory / "a.json", command)
        job.run()
        self.assertIsNone(job.load_record()["result"])

    def test_a_result_of_another_program_or_release_is_not_used(self):
        job = Job(self.directory / "a.json", ("/bin/echo", "{}"))
        job.run()
        record = job.load_record()
        job.path.write_text(json.dumps(record | {"hashes": {"echo": "0"}}))
        self.assertIsNone(job.load_record())
        job.path.write_text(json.dumps(record | {"version": 99}))
        with self.assertRaisesRegex(ExperimentError, "newer release"):
            job.load_record()

    def test_a_peer_is_timed_again_when_our_program_changes(self):
        context = ExperimentContext(self.directory, self.directory)
        peer = RunConfiguration({}, ("/bin/echo", "{}"), timed=True)
        Path(context.lifeline).write_text("first")
        context.make_job(peer, 0).run()
        self.assertIsNotNone(context.make_job(peer, 0).load_record())
        Path(context.lifeline).write_text("second")
        hash_file.cache_clear()
        self.assertIsNone(context.make_job(peer, 0).load_record())


class CommandTest(TemporaryDirectoryTestCase):
    def test_a_users_trace_is_listed_run_and_drawn(self):
        trace = shutil.copy(ROOT / "tests/data/sample.trace", self.directory / "=my app.trace")
        arguments = ("fig04", "--quick", "--programs", "", "--trace", trace)
        first, second = self.run_experiments(*arguments, "--list-jobs").stdout.splitlines()
        subprocess.run(first, shell=True, check=True)
        self.run_experiments(*arguments, "--partial")
        output = self.directory / "out"
        self.assertNotIn("interleaved", (output / "fig04-page-survival.csv").read_text())
        self.assertIn("counted: 1 jobs", self.run_experiments(*arguments).stderr)
        self.assertFalse(self.run_experiments(*arguments, "--list-jobs").stdout)

        with open(output / "fig04-page-survival.csv") as file:
            last = {row["program"]: float(row["pages_percent"]) for row in csv.DictReader(file)}
        self.assertEqual(last, {"own--my-app": 100, "interleaved": 100})
        with open(output / "runs.csv") as file:
            run = next(csv.DictReader(file))
        self.assertEqual(int(run["page_size"]), os.sysconf("SC_PAGE_SIZE"))
        self.assertEqual(len(run["trace_sha256"]), 16)
        self.assertIn("own--my-app", (output / "fig04-page-survival.svg").read_text())

    def test_the_published_tables_match_the_published_csv_files(self):
        shutil.copytree(ROOT / "results", self.directory / "out",
                        ignore=shutil.ignore_patterns("cells", "*.svg"))
        self.run_experiments("--redraw")
        self.assertEqual((self.directory / "out/README.md").read_text(),
                         (ROOT / "results/README.md").read_text())
        self.assertEqual({path.name for path in self.directory.glob("out/*.svg")},
                         {path.name for path in ROOT.glob("results/*.svg")})

    def test_wrong_usage_names_its_cause(self):
        self.assertIn("choose from", self.run_experiments("fig99", status=2).stderr)
        self.assertIn("not a file", self.run_experiments("--trace", "none", status=2).stderr)
        self.assertIn("no CSV", self.run_experiments("--redraw", status=1).stderr)


class PeerTest(unittest.TestCase):
    def test_boehm_allocates_the_same_bytes_as_lifeline(self):
        for workload in ("gcbench", "binary-trees", "splay"):
            lifeline, boehm = (json.loads(subprocess.check_output(command)) for command in (
                [BUILD / "lifeline", "run", workload, "--scale", "0.05", "--length", "8M",
                 "--json"],
                [BUILD / "boehm_peer", workload, "0.05", "8M", "6M"]))
            self.assertEqual(boehm["allocated_bytes"], lifeline["allocated_bytes"], workload)
            self.assertGreater(boehm["pause_max_ms"], 0)

    def test_openjdk_reports_its_pauses(self):
        result = json.loads(subprocess.check_output(
            [ROOT / "experiments/peers/openjdk", BUILD / "java_peers.jar", "splay", "0.05",
             "20000000", "16m", "-XX:+UseSerialGC"]))
        self.assertGreater(result["wall_ms"], result["pause_max_ms"])
        self.assertGreater(result["pause_max_ms"], 0)


if __name__ == "__main__":
    unittest.main()
