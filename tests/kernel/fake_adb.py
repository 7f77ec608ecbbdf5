#!/usr/bin/python3
"""A stand-in for adb's devices, shell, push and pull, for device_test.py. It starts no server.

FAKE_ADB_DIRECTORY names a directory with these entries:

    devices        the lines that `adb devices` lists
    bin/           programs that the device has on its PATH
    storage/       the device's /data/local/tmp, if the commands run on this host
    guest          if present, commands are sent to a QEMU guest that shares the directory
    disconnect_at  if present, the connection is lost at the first command that contains its text
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DIRECTORY = Path(os.environ["FAKE_ADB_DIRECTORY"])
BOOT_AND_COMMAND_TIMEOUT_SECONDS = 1500


def run_in_guest(command):
    """Passes `command` to the loop of device_test.py's GUEST_SERVER, and waits for its status."""
    status_path = DIRECTORY / "status"
    status_path.unlink(missing_ok=True)
    (DIRECTORY / "request.partial").write_text(command)
    (DIRECTORY / "request.partial").rename(DIRECTORY / "request")
    deadline = time.monotonic() + BOOT_AND_COMMAND_TIMEOUT_SECONDS
    while not status_path.exists():
        if time.monotonic() > deadline or (DIRECTORY / "guest_exited").exists():
            sys.exit("adb: the guest does not respond")
        time.sleep(0.02)
    sys.stdout.buffer.write((DIRECTORY / "stdout").read_bytes())
    sys.stderr.buffer.write((DIRECTORY / "stderr").read_bytes())
    return int(status_path.read_text())


def run_on_device(command):
    if (DIRECTORY / "guest").exists():
        return run_in_guest(command)
    return subprocess.run(["sh", "-c", command.replace("/data/local/tmp", '"$STORAGE"')],
                          env={"PATH": f"{DIRECTORY / 'bin'}:/usr/bin:/bin",
                               "STORAGE": DIRECTORY / "storage"}).returncode


def transfer_files(verb, sources, destination):
    """Like adb with several sources, requires that `destination` is an existing directory."""
    with tempfile.TemporaryDirectory(dir=DIRECTORY) as exchange:
        os.chmod(exchange, 0o777)
        if verb == "push":
            copies = [shutil.copy(source, exchange) for source in sources]
            return run_on_device(shlex.join(["cp", *copies, destination + "/"]))
        status = run_on_device(shlex.join(["cp", *sources, exchange]))
        for path in Path(exchange).iterdir():
            shutil.copyfile(path, Path(destination, path.name))
        return status


def main(arguments):
    devices = (DIRECTORY / "devices").read_text()
    if arguments == ["devices"]:
        print("* daemon not running; starting now at tcp:5037", file=sys.stderr)
        print(f"List of devices attached\n{devices}")
        return 0
    option, serial, verb, *operands = arguments
    if option != "-s" or f"{serial}\tdevice" not in devices.splitlines():
        sys.exit(f"adb: device '{serial}' not found")
    trigger = DIRECTORY / "disconnect_at"
    if trigger.exists() and trigger.read_text() in " ".join(operands):
        (DIRECTORY / "devices").write_text("")
        return 255
    if verb == "shell":
        # adb joins the operands with spaces, and quotes nothing.
        return run_on_device(" ".join(operands))
    assert verb in ("push", "pull"), verb
    return transfer_files(verb, operands[:-1], operands[-1])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
