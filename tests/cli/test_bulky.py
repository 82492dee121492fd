"""Records many times as large as a segment, which a merge leaves on disk until their turn."""

import mmap
import random

from support import ProgramTest, seeded


def branching_keys(rng, count, most_bytes):
    """Each is a start of an earlier one, and a new end: they share prefixes of all lengths, and some are equal."""
    keys = [""]
    for _ in range(count):
        stem = rng.choice(keys)
        stem = stem[:rng.choice([len(stem), rng.randint(0, len(stem))])]
        keys.append(stem + "".join(rng.choices("ab", k=rng.choice([0, 1, rng.randint(0, most_bytes - len(stem))]))))
        keys[-1] = keys[-1][:most_bytes]
    rng.shuffle(keys)
    return keys


class Bulky(ProgramTest):
    def test_runs_whose_records_exceed_the_memory_take_one_pass(self):
        rng = random.Random(1)
        lines = [b"x" * rng.choice([0, 999_000]) + rng.randbytes(8).hex().encode() for _ in range(40)]
        lines = [line.ljust(1_000_000, b"y") + b"\n" for line in lines]
        self.write("in", b"".join(lines))
        result = self.numasort("in", "-S32M", "--run-rows=1", "--compress-temp=none", stats=True)
        self.assert_output(result, b"".join(sorted(lines)))
        self.assertEqual(result.stats["runs_spilled"], len(lines))
        self.assertLess(result.stats["bytes_spilled"], 1.01 * len(result.output))

    @seeded(24)
    def test_keys_that_share_long_prefixes(self, rng):
        keys = branching_keys(rng, rng.choice([20, 150]), rng.choice([300, 6000]))
        rows = [f"{key}k,{serial}\n" for serial, key in enumerate(keys)]
        ordered = sorted(rows, key=lambda row: row.split(",")[0])
        firsts = {row.split(",")[0]: row for row in reversed(ordered)}
        args, given, want = rng.choice([
            ([], [key + "\n" for key in keys], [key + "\n" for key in sorted(keys)]),
            (["--by=k text"], ["k,v\n", *rows], ["k,v\n", *ordered]),
            (["--by=k text", "--top=7"], ["k,v\n", *rows], ["k,v\n", *ordered[:7]]),
            (["--by=k text", "--unique"], ["k,v\n", *rows], ["k,v\n", *reversed(firsts.values())]),
            (["--by=k text", "--partitions=3", "--departition=concat"], ["k,v\n", *rows], ["k,v\n", *ordered]),
        ])
        result = self.numasort(*args, "--spill=always", f"--run-rows={rng.choice([1, 3, 20])}", f"--threads={rng.randint(1, 3)}",
                               stdin="".join(given), env={"NUMASORT_BLOCK_BYTES": str(rng.choice([32, 100, 1000]))}, stats=True)
        self.assert_output(result, "".join(want))
        self.assertGreater(result.stats["runs_spilled"], 0)

    @seeded(8)
    def test_a_part_frees_no_scratch_that_an_earlier_one_needs(self, rng):
        """Fences hold too little of these keys to tell where a part starts."""
        lines = [b"x" * 20_000 + rng.randbytes(4).hex().encode() + b"\n" for _ in range(200)]
        self.write("in", b"".join(lines))
        result = self.numasort("in", "--spill=always", "--run-rows=50", "--threads=8", "--partitions=8", "--departition=none",
                               "-o", "part{partition}", env={"NUMASORT_BLOCK_BYTES": "65536"}, stats=True)
        self.assert_output(result, b"")
        self.assertEqual(b"".join(self.read(f"part{part}") for part in range(8)), b"".join(sorted(lines)))
        self.assertGreater(result.stats["runs_spilled"], 0)


class WideBlocks(ProgramTest):
    """Long lines that go to disk from where they were read."""

    @seeded(12)
    def test_lines_that_turn_short_or_outgrow_a_block(self, rng):
        end = rng.choice([b"\n", b"\0"])
        later = [(0, 60), (9_000, 60_000), (100_000, 600_000)]
        inputs = []
        for _ in range(rng.randint(1, 3)):
            # Each of the first blocks ends far into a line, whatever follows.
            lengths = [20_000] + [32_767] * 20
            for least, most in rng.choices(later, k=rng.randint(0, 4)):
                lengths += [rng.randint(least, most) for _ in range(min(3000, 600_000 // most))]
            inputs.append([rng.randbytes(4).hex().encode().ljust(length, b"x")[:length] for length in lengths])
        for number, lines in enumerate(inputs):
            self.write(f"in{number}", end.join(lines) + end * rng.randint(not lines[-1], 1))
        result = self.numasort(*(f"in{number}" for number in range(len(inputs))), *["-z"] * (end == b"\0"),
                               f"--threads={rng.randint(1, 4)}", env={"NUMASORT_BLOCK_BYTES": "32768"}, stats=True)
        self.assert_output(result, b"".join(line + end for line in sorted(line for lines in inputs for line in lines)))
        self.assertGreater(result.stats["runs_spilled"], 0)

    def test_line_ends_that_move_while_a_file_grows(self):
        """A block may then not end where a line did when it was measured. Growth hides the change until the end."""
        line_bytes, count = 20_000, 1000
        ends = slice(10 * line_bytes - 1, (count - 10) * line_bytes, 2 * line_bytes)
        for _ in range(8):
            self.write("in", (b"x" * (line_bytes - 1) + b"\n") * count)
            with open(self.folder / "in", "a+b", buffering=0) as file, mmap.mmap(file.fileno(), 0) as text:
                job = self.start("in", "--threads=2", "-o", "out", env={"NUMASORT_BLOCK_BYTES": "262144"})
                while job.poll() is None:
                    file.write(b"more\n")
                    for byte in (b"x", b"\n"):
                        text[ends] = byte * len(text[ends])
            # A job that happens to see one version of the file succeeds.
            if job.returncode:
                self.assertEqual(job.returncode, 2)
                self.assertIn(b"in changed while it was being read", job.stderr.read())
