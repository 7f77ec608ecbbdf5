"""What `make test-kernel` runs in the arm64 guests, JOBS at a time. Arguments are parts of the
names of the tests to run. LIFELINE names the host's command."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FULL = os.environ.get("FULL", "0") not in ("", "0")
# With a second processor, QEMU stops both for each TLB flush.
CPUS = "2" if FULL else "1"
SELFTEST_PROGRAM_COUNT = 5


def run_guest(*arguments, launcher=ROOT / "qemu/run", **options):
    return subprocess.run([launcher, "--timeout", "3600" if FULL else "900", *arguments],
                          stdout=subprocess.PIPE, **options)


def run_on_host(*arguments):
    return subprocess.check_output([Path(os.environ["LIFELINE"]).resolve(), *arguments], cwd=ROOT,
                                   text=True)


class GuestTest(unittest.TestCase):
    def get_output(self, *arguments, **options):
        result = run_guest(*arguments, **options)
        text = result.stdout.decode()
        self.assertEqual(result.returncode, 0, text)
        return text

    def assert_doctor(self, mover, page_size, *arguments, **options):
        report = json.loads(
            self.get_output(*arguments, "--", "lifeline", "doctor", "--json", **options))
        self.assertEqual((report["mover"], report["page_size"]), (mover, page_size))

    def assert_selftests_pass(self, *arguments):
        # A skip would hide a feature that the guest's configuration has lost.
        text = self.get_output(*arguments, "--", "selftests", stderr=subprocess.STDOUT)
        totals = re.findall(r"# Totals: pass:[1-9]\d* fail:0 .*skip:(\d+)", text)
        self.assertEqual(totals, ["0"] * SELFTEST_PROGRAM_COUNT, text)
        return text


class KernelTest(GuestTest):
    def assert_art_uses(self, ioctl_name, text):
        # One line each for ART 16 and ART 17.
        self.assertEqual(re.findall(r"ART maps pages with (\w+)", text), [ioctl_name] * 2, text)

    def assert_art_on_stock_kernel_uses(self, ioctl_name, *arguments):
        self.assert_art_uses(ioctl_name, self.get_output(
            "--stock", *arguments, "--", "selftests", "--art", stderr=subprocess.STDOUT))

    def test_selftests_at_4k(self):
        self.assert_art_uses("UFFDIO_MOVE", self.assert_selftests_pass("--pages", "4k"))

    def test_selftests_at_16k(self):
        self.assert_art_uses("UFFDIO_MOVE", self.assert_selftests_pass("--pages", "16k"))

    def test_selftests_of_the_backport(self):
        text = self.assert_selftests_pass("--linux", "6.1")
        self.assert_art_uses("UFFDIO_COPY", text)
        self.assertIn("UFFD_FEATURE_MOVE is clear", text)

    def test_art_makes_the_same_choice_on_stock_kernels(self):
        self.assert_art_on_stock_kernel_uses("UFFDIO_MOVE", "--pages", "4k")
        self.assert_art_on_stock_kernel_uses("UFFDIO_MOVE", "--pages", "16k")
        if FULL:
            self.assert_art_on_stock_kernel_uses("UFFDIO_COPY", "--linux", "6.1")

    def test_selftests_leave_tracing_and_ksm_unchanged(self):
        script = """
            cd /sys/kernel/tracing
            echo 1 >events/signal/enable || exit
            print_state() { cat set_event kprobe_events /sys/kernel/mm/ksm/run; ls instances; }
            for ksm_run in 0 1; do
                echo $ksm_run >/sys/kernel/mm/ksm/run && print_state >/tmp/before || exit
                /selftests/uffd-move-pages -t merged_by_ksm_is_busy || exit
                /selftests/uffd-move-vectors -t order_within_a_table_does_not_matter || exit
                print_state | diff /tmp/before - || exit
            done"""
        text = self.get_output("--", "sh", "-c", script, stderr=subprocess.STDOUT)
        self.assertEqual(re.findall(r"# Totals: pass:(\d+)", text), ["2", "1"] * 2, text)

    def test_selftests_pass_or_skip_without_root(self):
        # Like Android's shell user, this one has no tracefs, kallsyms, KSM or io_uring.
        programs = "*" if FULL else "locking"
        script = f"""
            umount /sys/kernel/tracing && chmod 0 /proc/kallsyms || exit
            echo 2 >/proc/sys/kernel/io_uring_disabled && ulimit -l 64 || exit
            mkdir /etc && echo shell:x:2000:2000::/tmp:/bin/sh >/etc/passwd
            su shell -c 'for test in /selftests/uffd-move-{programs}; do $test || exit; done'"""
        text = self.get_output("--pages", "16k", "--", "sh", "-c", script, stderr=subprocess.STDOUT)
        self.assertRegex(text, r"SKIP +needs write access to /sys/kernel/tracing")

    def test_flush_counts_in_the_manual(self):
        script = ("echo p:flush/pte ptep_clear_flush >/sys/kernel/tracing/kprobe_events && "
                  "/selftests/uffd-count-flushes")
        self.assertRegex(self.get_output("--", "sh", "-c", script),
                         r"256 scattered pages +256 +256 +1 +1\b")

    def test_the_heap_finds_the_backport(self):
        self.assert_doctor("vectored", 4096, "--linux", "6.1")

    def test_upstream_selftests(self):
        text = self.get_output("--cpus", CPUS, "--", "selftests", "--upstream",
                               *([] if FULL else ["move"]))
        self.assertRegex(text, r"pass=[1-9].*fail=0")


class HeapTest4k(GuestTest):
    page_size = 4096

    def run_in_guest(self, *command, **options):
        return self.get_output("--pages", f"{self.page_size // 1024}k", "--cpus", CPUS,
                               "--share", ROOT, "--", *command, **options)

    def assert_passes(self, program, *patterns):
        text = self.run_in_guest("env", "LIFELINE_EXPECTED_MOVER=vectored", program,
                                 "--gtest_brief=1", "--gtest_filter=" + ":".join(patterns))
        self.assertRegex(text, r"PASSED  \] [1-9]")
        self.assertNotIn("SKIPPED", text)

    def test_conformance(self):
        collectors = ["*"] if FULL else ["lifeline", "lifeline_paper"]
        self.assert_passes("conformance_test", *(f"*/{name}_with_vectored" for name in collectors))

    def test_every_collector_gives_the_hosts_checksum(self):
        def get_checksums(runs):
            return {run["collector"]: run["checksum"] for run in runs}

        listing = run_on_host("compare", "--help").rpartition("\nCollectors:")[2]
        collectors = ",".join(re.findall(r"^  (\S+)", listing, re.M))
        compare = ["compare", "tests/data/sample.trace", "--collectors", collectors,
                   "--rate", "max", "--json", *([] if FULL else ["--length", "16M"])]
        runs = json.loads(self.run_in_guest("lifeline", *compare))
        self.assertEqual(get_checksums(runs), get_checksums(json.loads(run_on_host(*compare))))
        self.assertEqual({(run["mover"], run["page_size"]) for run in runs if run["pages_moved"]},
                         {("vectored", self.page_size)})

    def test_pages_go_to_swap_during_compactions(self):
        self.assert_passes("hosts_test", "*.PagesGoToSwapDuringCompactions")

    def test_probes_load(self):
        text = self.run_in_guest("lifeline", "probe", "--json", "--", "lifeline", "doctor",
                                 stderr=subprocess.DEVNULL)
        self.assertGreater(json.loads(text)["ioctls"], 0)


class HeapTest16k(HeapTest4k):
    page_size = 16384

    def test_boot_images(self):
        self.assert_passes("policy_test", "Image.IsMapped*", "Image.IsRewritten*")

    # These do not depend on the page size, so one guest runs them.
    def test_running_out_of_mappings(self):
        script = "echo 2000 >/proc/sys/vm/max_map_count && hosts_test --gtest_filter=$1"
        text = self.run_in_guest("sh", "-c", script, "sh", "Limits.TheProcessRunsOutOfMappings")
        self.assertIn("PASSED  ] 1 test", text)

    def test_fast_paths(self):
        self.assert_passes("fast_paths_test", "*")


class LauncherTest(GuestTest):
    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="a, tést ")
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)

    def test_passes_arguments_files_output_and_status(self):
        data = bytes(range(256)) * 1024
        (self.directory / "in").write_bytes(data)
        word = "it's \"$HOME\" `x` \\ &\n"
        script = 'cat "$1"; printf %s "$2" >out; echo warning >&2; exit 42'
        result = run_guest("--share", self.directory, "--", "sh", "-c", script, "sh",
                           self.directory / "in", word, stderr=subprocess.PIPE)
        self.assertEqual((result.returncode, result.stdout), (42, data))
        self.assertIn(b"warning\n", result.stderr)
        self.assertEqual((self.directory / "out").read_text(), word)

    def test_a_timeout_and_a_stopped_guest_have_different_statuses(self):
        timed_out = run_guest("--timeout", "1", "--", "sleep", "1000", stderr=subprocess.DEVNULL)
        self.assertEqual((timed_out.returncode, timed_out.stdout), (124, b""))
        stopped = run_guest("--", "poweroff", "-f", stderr=subprocess.DEVNULL)
        self.assertEqual((stopped.returncode, stopped.stdout), (125, b""))

    def test_the_archive_needs_no_checkout_and_no_cache(self):
        archive = subprocess.check_output([ROOT / "qemu/pack", self.directory], text=True).strip()
        archive_root = self.directory / "unpacked"
        archive_root.mkdir()
        subprocess.run(["tar", "-xf", archive, "-C", archive_root, "--strip-components=1"],
                       check=True)
        subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=archive_root,
                       check=True)
        isolated = {"launcher": archive_root / "run", "cwd": archive_root,
                    "env": {"PATH": "/usr/bin:/bin"}}
        self.assert_doctor("vectored", 16384, "--pages", "16k", **isolated)
        self.assert_doctor("move", 4096, "--stock", **isolated)


def run_test(test):
    start = time.monotonic()
    result = test.run(unittest.TestResult())
    status = "ok" if result.wasSuccessful() else "FAILED"
    traces = "".join(trace for _, trace in result.errors + result.failures)
    name = test.id().partition(".")[2]
    print(f"{status:6} {time.monotonic() - start:4.0f} s  {name}\n{traces}", end="", flush=True)
    return result.wasSuccessful()


def main():
    tests = [test for test_class in (KernelTest, HeapTest4k, HeapTest16k, LauncherTest)
             for test in unittest.defaultTestLoader.loadTestsFromTestCase(test_class)
             if any(part in test.id() for part in sys.argv[1:] or [""])]
    with ThreadPoolExecutor(int(os.environ.get("JOBS", 1))) as pool:
        passed = sum(pool.map(run_test, tests))
    print(f"{passed} passed, {len(tests) - passed} failed")
    return 0 if 0 < passed == len(tests) else 1


if __name__ == "__main__":
    sys.exit(main())
