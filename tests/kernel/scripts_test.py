"""kernel-patches/apply on trees that hold only the lines it anchors on; qemu/run's options."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

ANCHORS = {
    "mm/Makefile": [
        "obj-$(CONFIG_USERFAULTFD) += userfaultfd.o\n"
        "obj-$(CONFIG_IDLE_PAGE_TRACKING) += page_idle.o\n",
    ],
    "fs/userfaultfd.c": [
        "#include <linux/userfaultfd_k.h>\n#include <linux/mempolicy.h>\n",
        "\t\t    UFFD_API_RANGE_IOCTLS;\n\n",
        "\nstatic long userfaultfd_ioctl(struct file *file, unsigned cmd,\n",
        "\t\tbreak;\n\tcase UFFDIO_WRITEPROTECT:\n",
    ],
    "include/linux/userfaultfd_k.h": [
        "\nextern vm_fault_t handle_userfault(struct vm_fault *vmf, unsigned long reason);\n",
    ],
    "include/uapi/linux/userfaultfd.h": [
        "\t (__u64)1 << _UFFDIO_ZEROPAGE |\t\t\\\n\t (__u64)1 << _UFFDIO_WRITEPROTECT |\t\\\n",
        "#define _UFFDIO_ZEROPAGE\t\t(0x04)\n#define _UFFDIO_WRITEPROTECT\t\t(0x06)\n",
        "\t\t\t\t      struct uffdio_zeropage)\n"
        "#define UFFDIO_WRITEPROTECT\t_IOWR(UFFDIO, _UFFDIO_WRITEPROTECT, \\\n",
        "\nstruct uffdio_writeprotect {\n",
    ],
}


def run_script(script, *arguments):
    return subprocess.run([ROOT / script, *arguments], capture_output=True, text=True)


class ApplyTest(unittest.TestCase):
    def make_tree(self, version, has_move):
        self.tree = Path(tempfile.mkdtemp(prefix="linux tést "))
        self.addCleanup(shutil.rmtree, self.tree)
        (self.tree / "Makefile").write_text("VERSION = {}\nPATCHLEVEL = {}\n".format(*version))
        for name, anchors in ANCHORS.items():
            text = "# other\n".join(["", *anchors, ""])
            if has_move and name.endswith("_k.h"):
                text += "ssize_t move_pages(void);\n"
            (self.tree / name).parent.mkdir(parents=True, exist_ok=True)
            (self.tree / name).write_text(text)
        return self.read_tree()

    def read_tree(self):
        return {path: path.read_text() for path in self.tree.rglob("*") if path.is_file()}

    def run_apply(self, *options):
        return run_script("kernel-patches/apply", *options, self.tree)

    def assert_refused(self, expected_message, *options):
        before = self.read_tree()
        result = self.run_apply(*options)
        self.assertEqual(result.returncode, 1)
        self.assertIn(expected_message, result.stderr)
        self.assertEqual(self.read_tree(), before)

    def test_selects_the_series_from_the_source(self):
        for version, has_move in [((5, 10), False), ((5, 15), False), ((6, 1), False),
                                  ((6, 1), True), ((6, 6), True), ((6, 18), True)]:
            with self.subTest(version=version, has_move=has_move):
                self.make_tree(version, has_move)
                result = self.run_apply()
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertIn("vectored" if has_move else "backport", result.stdout)
                hooks = (self.tree / "fs/userfaultfd.c").read_text()
                self.assertIn("case UFFDIO_MOVEV:", hooks)
                self.assertEqual("case UFFDIO_MOVE:" in hooks, not has_move)

    def test_the_anon_vma_lock_is_omitted_only_where_rmap_walks_hold_the_folio_lock(self):
        assertion = "\tVM_WARN_ON_FOLIO(!folio_test_locked(folio), folio);\n"
        source = ("struct anon_vma *folio_lock_anon_vma_read(struct folio *folio)\n{{\n{}}}\n"
                  "void other(void)\n{{\n{}}}\n")
        self.make_tree((6, 6), True)
        self.run_apply()
        for rmap_source, expected in [(source.format(assertion, ""), True),
                                      (source.format("", assertion), False), ("", False)]:
            (self.tree / "mm/rmap.c").write_text(rmap_source)
            flags = subprocess.run(
                ["make", "-s", "-f", "mm/Makefile", "-f", "-", "srctree=.", "flags"], cwd=self.tree,
                input="flags: ; @echo $(CFLAGS_userfaultfd_movev.o)\n", capture_output=True,
                text=True, check=True).stdout
            self.assertEqual("-DUFFD_HAVE_LOCKED_RMAP_WALK" in flags, expected, rmap_source)

    def test_check_changes_nothing(self):
        before = self.make_tree((6, 12), True)
        self.assertEqual(self.run_apply("--check").returncode, 0)
        self.assertEqual(self.read_tree(), before)

    def test_a_second_run_changes_nothing_and_reverse_restores(self):
        before = self.make_tree((5, 10), False)
        self.assert_refused("does not have", "--reverse")
        self.run_apply()
        patched = self.read_tree()
        self.assertIn("already applied", self.run_apply().stdout)
        self.assertEqual(self.read_tree(), patched)
        self.assertEqual(self.run_apply("--reverse").returncode, 0)
        self.assertEqual(self.read_tree(), before)

    def test_a_conflict_in_the_last_patch_applies_none(self):
        self.make_tree((5, 10), False)
        (self.tree / "include/uapi/linux/userfaultfd.h").write_text("other\n")
        self.assert_refused("0003-")
        self.assert_refused("0003-", "--check")

    def test_a_failed_write_is_rolled_back(self):
        self.make_tree((6, 12), True)
        (self.tree / "include/trace").write_text("a file where a directory is expected\n")
        self.assert_refused("unchanged")

    def test_an_edited_series_is_not_modified(self):
        self.make_tree((6, 12), True)
        self.run_apply()
        (self.tree / "mm/userfaultfd_movev.c").write_text("edited\n")
        self.assert_refused("another version")
        self.assert_refused("another version", "--reverse")

    def test_other_versions_and_other_directories_are_refused(self):
        for version, has_move in [((5, 4), False), ((6, 6), False), ((7, 3), True)]:
            self.make_tree(version, has_move)
            self.assert_refused("not supported")
        (self.tree / "Makefile").unlink()
        self.assert_refused("not a Linux source tree")

    def test_wrong_usage(self):
        for arguments in [[], ["a", "b"], ["--force", "a"]]:
            self.assertEqual(run_script("kernel-patches/apply", *arguments).returncode, 2)


class RunTest(unittest.TestCase):
    def test_wrong_usage_is_named_before_anything_is_built(self):
        for arguments in [["--pages", "8k"], ["--pages"], ["--memory", "2"], ["--linux=5.4"],
                          ["--timeout", "soon"], ["--share", "/no/such"], ["uname"],
                          ["--kernel", "/no/such"], ["--cpus", "0"]]:
            with self.subTest(arguments):
                result = run_script("qemu/run", *arguments)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(arguments[0].split("=")[0], result.stderr)


if __name__ == "__main__":
    unittest.main()
