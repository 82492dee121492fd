"""Runs the examples, and uses an installed copy of the build in NUMASORT_BUILD as a newcomer would."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["NUMASORT_BUILD"])
READINGS = "2 0.25\n2 -4\n7 20\n7 1.5\n"

LOAD_AND_SORT = """
import ctypes, _ctypes, sys, time
library = ctypes.CDLL(sys.argv[1])
library.numasort_create.restype = ctypes.c_void_p
job = ctypes.c_void_p(library.numasort_create())
library.numasort_set(job, b"by", b"@0:i32le desc")
library.numasort_set(job, b"threads", b"2")
items = (ctypes.c_int32 * 500000)(*range(500000))
status = library.numasort_sort_array(job, items, ctypes.byref(ctypes.c_size_t(len(items))), ctypes.c_size_t(4))
library.numasort_destroy(job)
_ctypes.dlclose(library._handle)
time.sleep(0.05)
print(status, items[0], items[-1])
"""


def run(*command, status=0, stdin="", **variables):
    done = subprocess.run([*map(str, command)], input=stdin, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode != status:
        raise AssertionError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr if status else done.stdout


class InFolder(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="library-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)


class Examples(InFolder):
    built = BUILD / "examples"

    def test_sort_file(self):
        given, result = self.folder / "in.csv", self.folder / "out.csv"
        given.write_text("city,amount\nb,2\na,9\na,10\n")
        run(self.built / "sort_file", given, "city, amount desc", result)
        self.assertEqual(result.read_text(), "city,amount\na,10\na,9\nb,2\n")
        self.assertIn("town", run(self.built / "sort_file", given, "town", result, status=2))

    def test_push_pull(self):
        self.assertEqual(run(self.built / "push_pull"), "team,player,score\nblue,di,40\nblue,bo,12\nred,cy,31\nred,ed,17\n")

    def test_filter(self):
        lines = [f"{number}\n" for number in range(30000)]
        self.assertEqual(run(self.built / "filter", "n desc", stdin="n\n" + "".join(lines)), "n\n" + "".join(reversed(lines)))
        self.assertIn("line 3", run(self.built / "filter", "n num", stdin="n\n1\nx\n", status=2))

    def test_sort_array(self):
        self.assertEqual(run(self.built / "sort_array"), READINGS)
        self.assertEqual(run(self.built / "sort_array_static"), READINGS)

    def test_key_function(self):
        self.assertEqual(run(self.built / "key_function"), "-1 1\n0 -2\n3 4\n")

    def test_progress(self):
        given, result = self.folder / "in.txt", self.folder / "out.txt"
        given.write_text("a line of some length, so that there are megabytes\n" * 400000)
        self.assertIn("cancelled", run(self.built / "progress", given, result, 10, status=2))
        self.assertFalse(result.exists())
        self.assertTrue(run(self.built / "progress", given, result, 400000).endswith("400000 in, 400000 out\n"))


class Installed(InFolder):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run("cmake", "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved")
        cls.libraries = next(cls.prefix.rglob("libnumasort.a")).parent

    def pkg_config(self, *options):
        return shlex.split(run("pkg-config", *options, "numasort", PKG_CONFIG_PATH=str(self.libraries / "pkgconfig")))

    def test_the_program_sorts(self):
        self.assertEqual(run(self.prefix / "bin/numasort", "--by", "n", stdin="n\n10\n9\n"), "n\n9\n10\n")

    def test_pkg_config_links_both_kinds(self):
        program = self.folder / "example"
        compiling = [os.environ["CC"], SOURCE / "examples/sort_array.c", "-o", program]
        run(*compiling, *self.pkg_config("--cflags", "--libs"))
        self.assertEqual(run(program, LD_LIBRARY_PATH=str(self.libraries)), READINGS)
        flags = self.pkg_config("--cflags", "--libs", "--static")
        run(*compiling, *("-l:libnumasort.a" if flag == "-lnumasort" else flag for flag in flags))
        self.assertEqual(run(program), READINGS)

    def test_the_header_is_valid_c11_and_cxx17(self):
        program = self.folder / "header"
        strictly = ["-pedantic-errors", "-Wall", "-Wextra", "-Wundef", "-Werror"]
        for language in (["-xc", "-std=c11", "-Wstrict-prototypes"], ["-xc++", "-std=c++17"]):
            run(os.environ["CC"], *language, *strictly, SOURCE / "tests/library/header.c", "-o", program, *self.pkg_config("--cflags", "--libs"))
            run(program, LD_LIBRARY_PATH=str(self.libraries))

    def test_find_package_links_both_kinds(self):
        built = self.folder / "examples"
        run("cmake", "-S", SOURCE / "examples", "-B", built, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        for name in ("sort_array", "sort_array_static"):
            run("cmake", "--build", built, "--target", name)
            self.assertEqual(run(built / name), READINGS)

    def test_only_the_declared_names_are_exported(self):
        declared = set(re.findall(r"^NUMASORT_API [^(]*?(\w+)\(", (self.prefix / "include/numasort.h").read_text(), re.M))
        self.assertIn("numasort_run", declared)
        for option, name in (("--dynamic", "libnumasort.so"), ("--extern-only", "libnumasort.a")):
            listed = run("nm", "--defined-only", option, self.libraries / name)
            self.assertEqual(set(re.findall(r"^\w+ \w (\S+)$", listed, re.M)), declared)

    def test_it_loads_and_unloads_at_run_time(self):
        self.assertEqual(run(sys.executable, "-c", LOAD_AND_SORT, self.libraries / "libnumasort.so.0"), "0 499999 0\n")

    def test_each_program_has_a_page(self):
        for program in (self.prefix / "bin").iterdir():
            self.assertIn(".SH SYNOPSIS", (self.prefix / f"share/man/man1/{program.name}.1").read_text())
        self.assertIn(r"\-\-merge\-buffer ROWS|SIZE", (self.prefix / "share/man/man1/numasort.1").read_text())

    def test_bash_completes(self):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _numasort "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"'
        completion = self.prefix / "share/bash-completion/completions/numasort"
        for words, wanted in ((["--with"], "--with-ties"), (["--spill", "al"], "always"), (["--unique", "=", "l"], "last")):
            self.assertEqual(run("bash", "-c", script, completion, self.prefix / "bin/numasort", *words), wanted + "\n")


if __name__ == "__main__":
    unittest.main()
