"""Tests qemu/run-on-device with fake_adb.py in place of adb.

ScriptedDeviceTest, which `make test` runs, uses shell scripts as the device's programs.
GuestDeviceTest, which `make test-kernel` runs, uses the real programs in a QEMU guest.
"""

import csv
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
FULL = os.environ.get("FULL", "0") not in ("", "0")
FIGURE_FILES = {"fig12-remap-cost.csv", "fig12-remap-cost.svg", "page-costs.json"}
ALL_FILES = FIGURE_FILES | {"compare.json", "doctor.json", "selftests.log", "summary.txt"}

# Runs in the guest, in the shared directory. $1 is the user that runs the requests.
GUEST_SERVER = r"""
mkdir -p /etc /data/local/tmp && chmod 777 /data/local/tmp && cp bin/getprop /bin
printf 'root:x:0:0::/:/bin/sh\nshell:x:2000:2000::/:/bin/sh\n' >/etc/passwd
printf 'root:x:0:\nshell:x:2000:\n' >/etc/group
until [ -e stop ]; do
  [ -e request ] || { usleep 50000; continue; }
  mv request /tmp/request
  su "$1" -c 'sh /tmp/request' >stdout 2>stderr
  echo $? >status.partial && mv status.partial status
done
ls -A /data/local/tmp >leftovers
"""


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


class DeviceTest(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="a tést ")
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)
        self.adb_directory = self.directory / "adb state"
        self.output_directory = self.directory / "new" / "résults 1"
        for path in (self.adb_directory / "bin", self.adb_directory / "storage",
                     self.directory / "path"):
            path.mkdir(parents=True)
        (self.directory / "path/adb").symlink_to(ROOT / "tests/kernel/fake_adb.py")
        self.environment = {name: value for name, value in os.environ.items()
                            if name not in ("ANDROID_SERIAL", "PYTHONPATH")}
        self.environment |= {"PATH": f"{self.directory / 'path'}:{os.environ['PATH']}",
                             "FAKE_ADB_DIRECTORY": str(self.adb_directory)}
        self.set_devices("A1\tdevice")

    def set_devices(self, *lines):
        (self.adb_directory / "devices").write_text("".join(f"{line}\n" for line in lines))

    def start_script(self, *arguments):
        return subprocess.Popen([self.script, "--out", self.output_directory, *arguments],
                                cwd=self.directory, env=self.environment, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def assert_exits(self, expected_status, *arguments):
        """Runs the script, and returns its stdout followed by its stderr."""
        process = self.start_script(*arguments)
        text = "".join(process.communicate())
        self.assertEqual(process.returncode, expected_status, text)
        self.assertNotIn("Traceback", text)
        return text

    def list_results(self):
        return {path.name for path in self.output_directory.iterdir()}

    def read_result(self, name):
        return (self.output_directory / name).read_text()

    def read_figure_text(self):
        return " ".join(ElementTree.fromstring(self.read_result("fig12-remap-cost.svg")).itertext())

    def read_figure_rows(self):
        return list(csv.DictReader(self.read_result("fig12-remap-cost.csv").splitlines()))


class ScriptedDeviceTest(DeviceTest):
    def setUp(self):
        super().setUp()
        self.archive = self.directory / "archive"
        self.archive.mkdir()
        self.script = shutil.copy(ROOT / "qemu/run-on-device", self.archive)
        (self.archive / "evaluation").symlink_to(ROOT / "experiments/evaluation")
        (self.archive / "sample.trace").touch()
        self.set_device_command("uname", "echo aarch64")
        self.set_device_command("id", "echo 0")
        self.set_device_command("getprop", "[ $1 != ro.product.model ] || echo 'Phone $9 $é'")
        self.set_mover("vectored", "UFFDIO_MOVEV moved a test page")
        for name in ("art", "pages"):
            write_script(self.archive / f"uffd-move-{name}", "echo '# Totals: pass:2 fail:0'")
        # The cost of a remap is 1, 2, ... microseconds in successive rounds.
        write_script(self.archive / "page_costs", r"""echo >>rounds; printf '{"costs_ns": [
            {"batch": 1, "live_percent": 50, "remap": %d000, "copy": 2000},
            {"batch": 1, "live_percent": 90, "remap": %d000, "copy": 4000}]}' \
            $(wc -l <rounds) $(wc -l <rounds)""")

    def set_device_command(self, name, body):
        write_script(self.adb_directory / "bin" / name, body)

    def set_mover(self, mover, reason):
        doctor = {"kernel": "6.6.0 aarch64", "page_size": 16384, "mover": mover, "reason": reason}
        runs = [{"collector": "cmc", "bytes_copied": 3 << 20, "gc_cpu_ms": 4, "pause_max_ms": 5}]
        write_script(self.archive / "lifeline",
                     f"[ $1 = doctor ] && echo {shlex.quote(json.dumps(doctor))} || "
                     f"echo {shlex.quote(json.dumps(runs))}")

    def assert_device_is_clean(self):
        self.assertEqual(list((self.adb_directory / "storage").iterdir()), [])

    def assert_refuses(self, expected_status, expected_message, *arguments):
        self.assertRegex(self.assert_exits(expected_status, *arguments), expected_message)
        self.assertFalse(self.output_directory.parent.exists())
        self.assert_device_is_clean()

    def test_draws_the_median_of_five_rounds_and_names_the_device(self):
        text = self.assert_exits(0)
        self.assertEqual(self.list_results(), ALL_FILES)
        self.assertEqual({(row["value"], row["low"], row["high"]) for row in self.read_figure_rows()
                          if row["way"] == "remap"}, {("3.0", "1.0", "5.0")})
        self.assertIn("Phone $9 $é, 16 KB pages, mover vectored", self.read_figure_text())
        self.assertRegex(text, r"(?s)move-pages: pass:2.*: from 90% live .*cmc +3.0 +4.0 +5.00")
        self.assertTrue(text.startswith(self.read_result("summary.txt")))
        self.assertNotRegex(text, "no root|stock kernel|emulated")
        self.assert_device_is_clean()

    def test_a_stock_kernel_without_moves_leaves_no_figure_of_an_earlier_run(self):
        self.output_directory.mkdir(parents=True)
        for name in ALL_FILES | {"notes.txt"}:
            (self.output_directory / name).write_text("old")
        self.set_mover("copy", "this kernel has no UFFDIO_MOVE")
        text = self.assert_exits(0)
        self.assertRegex(text, "(?s)stock kernel.*uffd-move-art.*not drawn, because the mover copy")
        self.assertNotIn("uffd-move-pages", text)
        self.assertEqual(self.list_results(), ALL_FILES - FIGURE_FILES | {"notes.txt"})

    def test_runs_no_selftest_without_userfaultfd(self):
        self.set_mover("stw", "userfaultfd failed: Operation not permitted")
        self.assertIn("not run, because the heap cannot use userfaultfd", self.assert_exits(0))
        self.assertEqual(self.list_results(), {"compare.json", "doctor.json", "summary.txt"})

    def test_failed_steps_are_reported_and_the_others_still_run(self):
        self.set_device_command("id", "echo 2000")
        write_script(self.archive / "uffd-move-pages", "echo 'not ok 1 swap'; exit 1")
        write_script(self.archive / "page_costs", "echo 'a page did not move' >&2; exit 1")
        self.assertRegex(self.assert_exits(1), "(?s)FAILED.*no root.*pages: no totals, exit status "
                                               "1.*FAILED.*a page did not move.*cmc")
        self.assertIn("not ok 1 swap", self.read_result("selftests.log"))
        self.assertEqual(self.list_results(), ALL_FILES - FIGURE_FILES)
        self.assert_device_is_clean()

    def test_refuses_without_adb(self):
        self.environment["PATH"] = str(self.archive)
        self.assert_refuses(1, "adb is not on PATH; install")

    def test_refuses_without_a_device(self):
        self.set_devices()
        self.assert_refuses(1, "no device is attached")

    def test_needs_a_serial_number_to_choose_among_devices(self):
        self.set_devices("A1\tunauthorized", "B2\tdevice")
        self.assert_refuses(2, r"2 devices are attached \(A1, B2\); choose one with --serial")
        self.assert_refuses(1, "serial number 'C3'; choose from A1, B2", "--serial", "C3")
        self.environment["ANDROID_SERIAL"] = "A1"
        self.assert_refuses(1, "A1 is in the state 'unauthorized'; unlock it")
        self.assertIn("serial number B2", self.assert_exits(0, "--serial", "B2", "--quick"))

    def test_refuses_a_device_that_is_not_ready(self):
        for state, remedy in (("offline", "reconnect"), ("no permissions (missing rules?)", "udev"),
                              ("recovery", "booted Android")):
            self.set_devices(f"A1\t{state}")
            self.assert_refuses(1, remedy)

    def test_refuses_another_architecture(self):
        self.set_device_command("uname", "echo x86_64")
        self.assert_refuses(1, "architecture 'x86_64', and the programs need aarch64")

    def test_refuses_wrong_usage(self):
        self.assert_refuses(2, "unrecognized arguments: --pages", "--pages")
        self.assert_refuses(2, "--serial is empty", "--serial", "")
        self.assert_refuses(2, "--out: cannot write to '.*sample.trace'", "--out",
                            self.archive / "sample.trace")

    def test_refuses_an_incomplete_archive(self):
        (self.archive / "page_costs").unlink()
        self.assert_refuses(1, "page_costs is missing")

    def test_refuses_without_matplotlib(self):
        (self.archive / "matplotlib.py").write_text("raise ImportError('no matplotlib')")
        self.assert_refuses(1, "cannot draw figure 12: no matplotlib; install")

    def test_reports_a_device_without_free_space(self):
        self.set_device_command("cp", "echo 'No space left on device' >&2; exit 1")
        self.assert_refuses(1, "push .* failed: No space left on device")

    def test_reports_a_program_that_cannot_start(self):
        write_script(self.archive / "lifeline", "echo 'Permission denied' >&2; exit 126")
        self.assert_refuses(1, "does not run on A1: .* status 126: Permission denied")

    def test_a_lost_connection_keeps_the_earlier_results(self):
        self.output_directory.mkdir(parents=True)
        (self.output_directory / "doctor.json").write_text("old")
        (self.adb_directory / "disconnect_at").write_text("./page_costs")
        self.assertRegex(self.assert_exits(1),
                         "(?s)could not clean up; run `adb -s A1 shell rm "
                         "-rf /data/local/tmp/lifeline-.*connection was lost")
        self.assertEqual(self.list_results(), {"doctor.json"})
        self.assertEqual(self.read_result("doctor.json"), "old")

    def test_cleans_up_when_it_is_terminated(self):
        started = self.directory / "started"
        # The program waits until its working directory has been removed.
        write_script(self.archive / "uffd-move-art", f"touch {shlex.quote(str(started))}\n"
                     "while [ -e lifeline ]; do sleep 0.1; done")
        process = self.start_script()
        while not started.exists() and process.poll() is None:
            time.sleep(0.02)
        process.terminate()
        self.assertIn("interrupted", process.communicate()[1])
        self.assertEqual(process.returncode, 1)
        self.assertFalse(self.output_directory.parent.exists())
        self.assert_device_is_clean()


class GuestDeviceTest(DeviceTest):
    def run_in_guest(self, user, *guest_options):
        """Boots a guest, runs the script against it as `user`, and returns the script's output."""
        write_script(self.adb_directory / "bin/getprop",
                     "case $1 in ro.product.model) echo QEMU ;; ro.boot.qemu) echo 1 ;; esac")
        (self.adb_directory / "guest").touch()
        self.adb_directory.chmod(0o777)
        guest = subprocess.Popen(
            ["sh", "-c", '"$@"; touch guest_exited', "sh", ROOT / "qemu/run", *guest_options,
             "--cpus", "2" if FULL else "1", "--timeout", "3600", "--", "sh", "-c", GUEST_SERVER,
             "sh", user], cwd=self.adb_directory)
        try:
            text = self.assert_exits(0, "--quick")
        finally:
            (self.adb_directory / "stop").touch()
            guest.wait()
        self.assertEqual((self.adb_directory / "leftovers").read_text(), "")
        self.assertEqual(self.list_results(), ALL_FILES)
        self.assertEqual(len(self.read_figure_rows()), 3 * 2 * 11)
        checksums = [run["checksum"] for run in json.loads(self.read_result("compare.json"))]
        self.assertEqual(checksums, checksums[:1] * 2)
        return text

    def test_the_checkout_measures_a_stock_kernel(self):
        self.script = ROOT / "qemu/run-on-device"
        text = self.run_in_guest("root", "--stock")
        self.assertRegex(text, r"stock kernel.*\n  uffd-move-art: pass:[1-9].*\nFigure 12")
        self.assertIn("QEMU (emulated), 4 KB pages, mover move", self.read_figure_text())

    def test_the_archive_measures_a_patched_kernel_without_root(self):
        archive = subprocess.check_output([ROOT / "packaging/pack-arm64", self.directory],
                                          text=True)
        unpacked = self.directory / "unpacked"
        unpacked.mkdir()
        subprocess.run(["tar", "-xf", archive.strip(), "-C", unpacked, "--strip-components=1"],
                       check=True)
        self.script = unpacked / "run-on-device"
        text = self.run_in_guest("shell")
        self.assertRegex(text, r"(?s)no root.*uffd-move-vectors: pass:[1-9]\d* fail:0 .*skip:[1-9]")
        self.assertIn("QEMU (emulated), 4 KB pages, mover vectored", self.read_figure_text())


if __name__ == "__main__":
    unittest.main()
