"""Jobs that would destroy a file, or leave stale parts, are refused before any work."""

import os
import sqlite3
import stat
import subprocess
import unittest

from support import PATIENCE_SECONDS, PROGRAM, ProgramTest

TABLE = "v\n2\n4\n1\n3\n"
NOBODY = 65534


class FolderTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("a.csv", TABLE)

    def snapshot(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def refused(self, script, *words):
        """Nothing in the folder changes."""
        before = self.snapshot()
        with self.subTest(script):
            self.assert_refused(self.shell(script), *words)
            self.assertEqual(self.snapshot(), before)

    def prepare(self, script):
        self.assert_done(self.shell(script))


class Clashes(FolderTest):
    def test_no_output_is_a_file_that_is_read(self):
        self.prepare(r"ln -s a.csv soft; ln a.csv hard; ln -s . here; printf 'a.csv\0' >names; echo 'by = v' >job")
        for name in ("a.csv", "./a.csv", "soft", "hard", "here/here/a.csv", "$PWD/a.csv"):
            for option in ("--reject", "--stats", "--reject bad --reject-log"):
                self.refused(f"numasort a.csv --by v {option} {name}", "same file", "an input")
            self.refused(f"numasort --by v --stats {name} <a.csv", "standard input")
        self.refused("numasort a.csv --by v >>hard", "standard output", "-o")
        self.refused("numasort a.csv --by v -o /dev/fd/5 5>>a.csv", "same file")
        self.refused("numasort --files0-from names --by v -o names", "list of inputs")
        self.refused("numasort --files0-from - --by v -o names <names", "list of inputs")
        self.refused("numasort --files0-from names --by v --stats a.csv", "an input")
        self.refused("numasort a.csv --job job -o job", "job file")
        self.write("order", "4\n3\n2\n1\n")
        self.refused("numasort a.csv --by 'v list(@order)' -o ./order", "key's list")

    def test_a_database_and_its_logs_are_kept(self):
        with sqlite3.connect(self.folder / "d") as database:
            database.executescript("create table t(v); insert into t values (1)")
        database.close()
        os.symlink("d", self.folder / "link")
        for name in ("d", "d-wal", "d-shm", "d-journal"):
            self.refused(f"numasort link --table t --by v -o {name}", "same file", "sqlite")

    def test_no_two_outputs_are_one_file(self):
        self.prepare("mkdir sub; ln -s sub/../new dangling; ln -s made soon; touch old; ln old twin")
        for one, other in (("new", "./new"), ("new", "dangling"), ("sub//new", "sub/./new"), ("old", "twin")):
            self.refused(f"numasort a.csv --by v --reject {one} -o {other}", "two outputs")
            self.refused(f"numasort a.csv --by v --reject {one} --stats {other}", "two outputs")
        self.refused("numasort a.csv --by v --stats old >>old", "standard output")
        self.refused("numasort a.csv --by v --stats p02 --partitions 3 -o 'p{partition:2}'", "p02")
        for one, other, parts in (("p{partition}", "p1{partition}", 11), ("made/{partition}", "soon/{partition}", 2)):
            self.write("job", f"[a]\noutput = {one}\n[b]\noutput = {other}\n")
            self.refused(f"numasort a.csv --by v --job job --partitions {parts}", "two outputs")

    def test_the_checkpoint_keeps_its_files_to_itself(self):
        for name in ("c", "c/manifest", "c/./runs-3", "c/runs-3.12", "c/runs-rejected", "c/numasort-lock"):
            self.refused(f"numasort a.csv --by v --checkpoint c --reject {name}", "--checkpoint")
        self.prepare("mkdir c; cp a.csv c/runs-0; ln c/runs-0 twin.csv")
        self.refused("numasort twin.csv --by v --checkpoint c -o out", "--checkpoint")
        self.assert_output(self.shell("numasort a.csv --by v --checkpoint . -o runs-x && cat runs-x"), "v\n1\n2\n3\n4\n")

    def test_what_is_allowed(self):
        for script in ("numasort a.csv --by v -o /dev/null --reject /dev/null --stats /dev/null",
                       "numasort a.csv --by v --reject /dev/stdout --stats /dev/stdout | cat",
                       "numasort a.csv a.csv --by v -o out >>a.csv",
                       "numasort --by v -o a.csv <a.csv",
                       "ln -s a.csv soft; numasort soft --by 'v desc' -o ./a.csv"):
            self.assert_done(self.shell(script))
        self.assert_same(self.read("a.csv"), "v\n4\n3\n2\n1\n")

    def test_an_output_named_as_another_format(self):
        for name in ("b.xlsx", "b.jsonl.gz", "b.tsv", "'p{partition}.parquet' --partitions 2"):
            self.refused(f"numasort a.csv --by v -o {name}", "named as")


class Parts(FolderTest):
    def test_the_name_asks_for_parts(self):
        self.prepare("numasort a.csv --by v --partitions 2 -o 'p{partition}.csv'")
        self.assert_same(self.read("p1.csv"), "v\n3\n4\n")
        self.refused("numasort a.csv --by v -o 'q{partition}'", "--partitions")
        self.refused("numasort a.csv --by v --partitions 2 --departition concat -o 'q{partition}'", "concat")
        for width in ("x", "", "0", "99", "3d"):
            self.refused(f"numasort a.csv --by v --partitions 2 -o 'q{{partition:{width}}}'", "{partition:N}")

    def test_hashing_may_not_split_what_is_extracted_or_merged(self):
        self.write("b.csv", "u,t\na,1\na,2\na,3\na,3\n")
        job = "numasort b.csv --partitions 8 --departition concat"
        self.refused(f"{job} --by 'u group, t' --top 1 --partition-by t", "--partition-by", "split")
        self.refused(f"{job} --by u -u --partition-by t", "--partition-by", "--unique")
        for args in ("--by 'u group, t' --top 1", "--by u -u"):
            self.assert_output(self.shell(f"{job} {args} --partition-by u"), "u,t\na,1\n")
        self.assert_output(self.shell(f"{job} --by u --unique=record --partition-by t | wc -l"), "4\n")

    def test_parts_of_an_earlier_run(self):
        self.prepare("numasort a.csv --by v --partitions 4 -o 'p{partition}.csv'; mkdir d7; touch d7/x d7/y")
        self.refused("numasort a.csv --by v --partitions 2 -o 'p{partition}.csv'", "p2.csv", "remove")
        self.refused("numasort a.csv --by v --partitions 4 -o 'p{partition:2}.csv'", "earlier run")
        self.refused("numasort a.csv --by v --partitions 2 -o 'd{partition}/x'", "d7/x")
        self.refused("numasort p?.csv --by v --partitions 2 -o 'p{partition}.csv'", "input p2.csv", "twice")
        self.refused("numasort p0.csv p1.csv --by v --partitions 4 -o 'p{partition}.csv'", "p2.csv", "lost")
        self.prepare("numasort p?.csv --by v --partitions 5 -o 'p{partition}.csv'; rm p2.csv p3.csv")
        self.refused("numasort a.csv --by v --partitions 2 -o 'p{partition}.csv'", "p4.csv")
        self.prepare("cp a.csv s2024.csv; touch s3x.csv; numasort s2024.csv --by v --partitions 2 -o 's{partition}.csv'")


class Replacing(FolderTest):
    def test_attributes_and_the_access_list_stay(self):
        try:
            os.setxattr(self.folder / "a.csv", "user.origin", b"lab\0two")
        except OSError:
            self.skipTest("no extended attributes here")
        self.shell(f"setfacl -m u:{NOBODY}:r a.csv")
        path = self.folder / "a.csv"
        before = {name: os.getxattr(path, name) for name in os.listxattr(path)}
        self.prepare("numasort a.csv --by v -o a.csv")
        self.assertEqual({name: os.getxattr(path, name) for name in os.listxattr(path)}, before)

    @unittest.skipUnless(os.geteuid() == 0, "needs a second user")
    def test_another_group_gains_nothing(self):
        self.root.chmod(0o755)
        self.folder.chmod(0o777)
        path = self.folder / "a.csv"
        for old, new in ((0o660, 0o600), (0o664, 0o644), (0o604, 0o600)):
            os.chown(path, NOBODY, 1)
            path.chmod(old)
            try:
                subprocess.run([PROGRAM, "a.csv", "-o", "a.csv"], cwd=self.folder, user=NOBODY, group=NOBODY,
                               extra_groups=[], check=True)
            except PermissionError:
                self.skipTest("another user cannot run the program")
            self.assertEqual((path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)), (NOBODY, new))

    def test_an_unreadable_input_is_refused_before_any_is_read(self):
        self.prepare("mkfifo -m 666 silent")
        self.root.chmod(0o755)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        for owner, mode in ((NOBODY, 0o044), (0, 0o600)) if user else ((-1, 0o044),):
            os.chown(self.folder / "a.csv", owner, -1)
            (self.folder / "a.csv").chmod(mode)
            try:
                done = subprocess.run([PROGRAM, "silent", "a.csv"], cwd=self.folder, capture_output=True, timeout=PATIENCE_SECONDS, **user)
            except PermissionError:
                self.skipTest("another user cannot run the program")
            self.assertEqual(done.returncode, 2)
            self.assertIn(b"cannot open a.csv", done.stderr)

    def test_a_mounted_file_is_refused_before_the_input_is_read(self):
        self.prepare("mkfifo silent; touch p1")
        mounted = "unshare -rm bash -c 'mount --bind a.csv p1 && \"$0\" \"$@\"'"
        if self.shell(f"{mounted} true").status:
            self.skipTest("no private mounts here")
        self.refused(f"{mounted} {PROGRAM} silent --partitions 2 -o 'p{{partition}}'", "p1", "mounted")

    def test_an_append_only_file_is_refused_before_the_input_is_read(self):
        if self.shell("mkfifo silent; chattr +a a.csv").status:
            self.skipTest("no file flags here")
        self.addCleanup(self.shell, "chattr -a a.csv")
        self.refused("numasort silent -o a.csv", "append-only")


class Features(FolderTest):
    def test_refusals_name_both_features(self):
        self.write("a.xml", "<r><i v='1'/></r>")
        for args, *words in (("a.csv -c --top 1", "--check", "--top"),
                             ("a.csv --by v --count n", "--count needs --unique"),
                             ("a.csv --max-rejects 1", "--max-rejects needs --reject"),
                             ("a.csv --by v --partitions 2", "--partitions", "--departition"),
                             ("a.csv --spill never --checkpoint c", "--checkpoint", "--spill never"),
                             ("--checkpoint c -o out", "--checkpoint", "standard input"),
                             ("a.xml --by v --window 2", "--window", "XML"),
                             ("a.csv --by 'v none' -u", "--unique", "none"),
                             ("a.csv -o x -o y", "--output", "twice")):
            self.refused(f"numasort {args}", *words)
