"""What a checkpoint must keep, refuse and clean up. A full device ends a try once its batches are committed."""

import json
import shutil
import signal
from pathlib import Path

import test_limits
from support import PATIENCE_SECONDS, numbered_table, seeded
from test_tracks import FEW_DESCRIPTORS, HEAD, draw_records, joined, ordered, places, places_of

STORED = Path(__file__).resolve().parents[1] / "data/checkpoints"
HASHED = ["--partition=hash", "--partitions=3", "--departition=concat"]


class ResumeTest(test_limits.CheckpointTest):
    block_bytes = 128

    def attempt(self, *args):
        return self.numasort(*args, "--checkpoint=saved", "--threads=3", "--no-sync", stats=True,
                             env={"NUMASORT_BLOCK_BYTES": str(self.block_bytes)})

    def fail_at_the_end(self, *args):
        self.assert_refused(self.attempt(*args, "-o", "/dev/full"), "/dev/full")

    def keep_batches(self, choose):
        """Leaves what an earlier kill would have. Returns how many batches there were."""
        lines = self.read("saved/manifest").splitlines(keepends=True)
        batches = [number for number, line in enumerate(lines) if line.startswith(b"batch ")]
        self.write("saved/manifest", b"".join(lines[:choose(batches) + 1]))
        return len(batches)

    def assert_resumed(self, result, want):
        self.assert_output(result, want)
        self.assertGreater(result.stats["records_resumed"], 0, result)
        self.assertNotIn("saved", self.names())


class Neighbours(ResumeTest):
    block_bytes = 16384

    def test_foreign_files_are_refused_and_kept(self):
        self.write("in", "b\na\n")
        for name in ("runs-0", "runs-12.3", "runs-rejected", "manifest"):
            with self.subTest(name):
                (self.folder / "saved").mkdir()
                self.write(f"saved/{name}", "mine\n")
                self.assert_refused(self.attempt("in"), "saved")
                self.assertEqual([(path.name, path.read_text()) for path in self.folder.glob("saved/*")], [(name, "mine\n")])
                shutil.rmtree(self.folder / "saved")

    def test_a_second_job_is_locked_out(self):
        given, want = numbered_table(20000, width=100)
        first = self.start(self.write("in.csv", given), "--by=k", "--checkpoint=saved")
        head = first.stdout.read(1)
        self.assert_refused(self.attempt("in.csv", "--by=k"), "another job")
        self.assert_same(head + first.communicate(timeout=PATIENCE_SECONDS)[0], want)
        self.assertEqual((first.returncode, self.names()), (0, ["in.csv"]))

    def test_the_rerun_removes_hidden_copies(self):
        """With few descriptors, finished parts wait under hidden names."""
        self.write("in", "".join(f"{number:05}\n" for number in range(20000)))
        job = ["in", "--partitions=1000", "-o", "p{partition}", "--checkpoint=saved", "--no-sync"]
        process = self.start(*job, self.holding_before_commit(), launcher=FEW_DESCRIPTORS)
        self.wait_until(lambda: sum(name.startswith(".numasort-") for name in self.names()) > 9 or process.poll() is not None, "a part")
        process.kill()
        self.assertEqual(process.wait(), -signal.SIGKILL, process.stderr.read())
        self.assertTrue(any(name.startswith(".numasort-") for name in self.names()))
        self.assert_done(self.numasort(*job))
        self.assertEqual(self.names(), sorted(["in", *(f"p{part}" for part in range(1000))]))


class Reruns(ResumeTest):
    def test_a_merge_keeps_refusing_disorder(self):
        """A block holds 16 lines, so the places cover a block's end and those around it."""
        for at in (*range(126, 131), *range(158, 163), 32, 64, 96, 192, 224, 256):
            with self.subTest(at):
                self.new_folder()
                numbers = list(range(400))
                self.write("in", "".join(f"{number:07}\n" for number in numbers[-at:] + numbers[:-at]))
                for _ in range(3):
                    self.assert_refused(self.attempt("-m", "in"), f"line {at + 1}:")

    @seeded(8)
    def test_rejects_and_their_reasons_survive(self, rng):
        inputs = {name: draw_records(rng, name, 200, 0.05, lambda: rng.choice(["", "\n7,x"])) for name in ("a.csv", "b.csv")}
        records = [record for own in inputs.values() for record in own]
        bad = [record for record in records if record.is_bad]
        job = [*(self.write(name, HEAD + joined(own)) for name, own in inputs.items()), "--by=k num", "-u", "--reject=bad"]
        for _ in range(rng.randint(1, 2)):
            self.fail_at_the_end(*job)
            self.keep_batches(rng.choice)
        self.assert_refused(self.attempt(*job, f"--max-rejects={len(bad) - 1}"), "--max-rejects")
        result = self.attempt(*job, "--reject-log=log")
        self.assert_resumed(result, ordered(records, "first"))
        self.assert_same(self.read("bad"), joined(bad), result)
        self.assertEqual(places(self.read("log")), places_of(bad), result)
        self.assertEqual(places(result.errors)[:2], places_of(bad[:2]), result)

    def test_a_field_seen_only_before_the_kill_counts(self):
        lines = ['{"k":1}\n'] + ['{"v":2}\n'] * 400
        job = [self.write("in.jsonl", "".join(lines)), "--by=k"]
        self.fail_at_the_end(*job)
        self.assert_resumed(self.attempt(*job), "".join(lines))

    def test_evidence_against_a_guess_survives(self):
        """It lies behind the sample, and in batches that the second try does not read."""
        self.block_bytes = 512
        job = [self.write("in.csv", "k\n" + "x\n" * 1500 + "12\n" * 20000 + "x\n" * 9000), "--by=k"]
        for _ in range(2):
            self.assert_refused(self.attempt(*job), "inferred", "num")

    def test_a_list_that_matched_only_before_the_kill_counts(self):
        given = "k\nlow\n" + "other\n" * 600
        job = [self.write("in.csv", given), f"--by=k list(@{self.write('list', 'low')})"]
        self.fail_at_the_end(*job)
        self.assert_resumed(self.attempt(*job), given)


class KeyedAgain(ResumeTest):
    """An edited list changes the keys, as another ICU would."""

    block_bytes = 512
    WORDS = ("low", "mid", "high", "other", "x" * 700, "")
    locale = "C"

    def environment(self, extra=None):
        return super().environment(extra) | {"LC_ALL": self.locale}

    def write_list(self, rng):
        self.write("list", "\n".join(rng.sample(self.WORDS[:4], 3)))

    def write_input(self, rng, name):
        rows = [(word, rng.randrange(5) if word else "", serial) for serial, word in enumerate(rng.choices(self.WORDS, [9, 9, 9, 9, 1, 9], k=500))]
        objects = [json.dumps(dict(zip(("w", "n", "serial"), row))) for row in rows]
        return self.write(name, {"csv": "w,n,serial\n" + "".join("%s,%s,%s\n" % row for row in rows),
                                 "jsonl": "\n".join(objects), "json": "[\n" + ",\n".join(objects) + "\n]\n"}[name.split(".")[1]])

    @seeded(24)
    def test_several_times(self, rng):
        kind = rng.choice(["csv", "csv", "jsonl", "json"])
        job = [*(self.write_input(rng, f"{n}.{kind}") for n in range(rng.randint(1, 2))), *rng.choice([
            ["--by=w list(@list)"], ["--by=w list(@list) group as label, n desc", "--top=30%"], ["--by=w list(@list), n", *HASHED],
            ["--by=w list(@list)", "--unique=record", "--count=copies"], ["--by=n, w list(@list)", *HASHED[1:], "--partition=round-robin"]])]
        for _ in range(rng.randint(1, 3)):
            self.write_list(rng)
            self.fail_at_the_end(*job)
            self.keep_batches(rng.choice)
        self.write_list(rng)
        result = self.attempt(*job)
        self.assert_resumed(result, self.numasort(*job).output)
        self.assertEqual(result.errors, b"")

    def test_the_new_runs_go_to_scratch(self):
        """The memory for runs is lent to the keying. How many batches the first try saved depends on its threads."""
        self.block_bytes = 16384
        given, want = numbered_table(20000)
        job = [self.write("in.csv", given), "--by=k list(@list)"]
        self.write("list", given)
        self.fail_at_the_end(*job)
        self.write("list", want)
        result = self.attempt(*job)
        self.assert_resumed(result, want)
        self.assertGreater(result.stats["bytes_spilled"], len(given) * result.stats["records_resumed"] / 20000)

    def test_null_keys_keep_their_order(self):
        lines = [f"{'' if serial % 3 else serial},{serial}\n" for serial in range(600)]
        job = [self.write("in.csv", "k,serial\n" + "".join(lines)), "--by=k list(@list)", "-u"]
        self.write("list", "3")
        self.fail_at_the_end(*job)
        self.write("list", "6")
        self.assert_resumed(self.attempt(*job), self.numasort(*job).output)

    def test_a_list_that_matches_no_more(self):
        job = [self.write("in.csv", "k\nlow\n" + "other\n" * 600), f"--by=k list(@{self.write('list', 'low')})"]
        self.fail_at_the_end(*job)
        self.write("list", "high")
        self.assert_refused(self.attempt(*job), "no value")

    def check_read_again(self, job, reason, change):
        self.fail_at_the_end(*job)
        change()
        result = self.attempt(*job)
        self.assert_output(result, self.numasort(*job).output)
        self.assertIn(reason, result.errors.decode())
        self.assertEqual(result.stats["records_resumed"], 0, result)

    def test_dropped_records_are_read_again(self):
        job = [self.write("in.csv", "k\n" + "low\nhigh\n" * 400), f"--by=k list(@{self.write('list', 'low')})", "--top=2"]
        self.check_read_again(job, "dropped", lambda: self.write("list", "high"))

    def test_new_ties_are_read_again(self):
        job = [self.write("in.csv", "k\n" + "Oak\noak\n" * 400), "--by=k locale"]
        self.check_read_again(job, "tie", lambda: setattr(self, "locale", "en-u-ks-level1"))


class Stored(ResumeTest):
    """Every release must go on opening these. The number is the format. Never make them anew."""

    def check(self, sample, job, want, want_bad=None, name="in.csv", head="k,n,serial\n"):
        for breaks_again in (False, True):
            with self.subTest(breaks_again=breaks_again):
                self.new_folder()
                shutil.copytree(STORED / sample, self.folder / "saved")
                file = Path(shutil.copy(STORED / name, self.folder)).stat()
                self.replace_line(b"file", b"%d %d.%09d %d.%09d" % (file.st_size, *divmod(file.st_mtime_ns, 10 ** 9),
                                                                    *divmod(file.st_ctime_ns, 10 ** 9)))
                if breaks_again:
                    self.keep_batches(min)
                    first_batch = self.read("saved/manifest").splitlines()[-1]
                    self.fail_at_the_end(name, *job)
                    self.assertIn(first_batch, self.read("saved/manifest").splitlines())
                    self.assertGreater(self.keep_batches(max), 1)
                result = self.attempt(name, *job)
                self.assert_resumed(result, head + "".join(want))
                if want_bad:
                    self.assert_same(self.read("bad"), "".join(want_bad), result)

    def setUp(self):
        super().setUp()
        self.lines = (STORED / "in.csv").read_text().splitlines(keepends=True)[1:]
        self.by_k = sorted(self.lines, key=lambda line: int(line.split(",")[0] or 99))

    def test_plain(self):
        self.check("1-plain", ["--by=k num"], self.by_k)

    def test_unique_with_null_keys(self):
        firsts = {line.split(",")[0] or line: line for line in reversed(self.lines)}.values()
        self.check("1-unique", ["--by=k num", "-u"], [line for line in self.by_k if line in firsts])

    def test_hash_parts_on_an_inferred_key(self):
        """The job keeps the rule of hashing that it began with, under which hashed.csv was written."""
        self.check("1-hash", ["--by=k", *HASHED],
                   (STORED / "hashed.csv").read_text().splitlines(keepends=True)[1:])

    def test_rejects(self):
        good = sorted((line for line in self.lines if "bad" not in line), key=lambda line: line.split(",")[1])
        for sample in ("1-rejects", "2-rejects"):
            self.check(sample, ["--by=n num", "--reject=bad"], good, [line for line in self.lines if "bad" in line])

    def check_as_a_new_run(self, sample, name, *job):
        shutil.copy(STORED / name, self.folder)
        new = self.numasort(name, *job)
        self.assert_done(new)
        self.check(sample, job, new.output.decode(), name=name, head="")

    def test_hashed_lines(self):
        self.check_as_a_new_run("1-hashed-lines", "words.txt", "-u", "--count=n", *HASHED)

    def test_groups_that_were_split_among_parts(self):
        self.check_as_a_new_run("1-split-groups", "in.csv", "--by=k group, serial desc", "--top=2", *HASHED)

    def test_spaces_before_quotes(self):
        self.check_as_a_new_run("1-padded", "padded.csv", "--by=word")

    def test_header_lines_among_the_records(self):
        self.check_as_a_new_run("1-headed", "peaks.bed", "-k1,1", "-k2,2n", "-s")
