"""Inputs whose first block gives bins that fit the rest well, badly or not at all, against Python's stable sort."""

from collections import Counter
from decimal import Decimal
from unittest import skipIf

from support import SANITIZED, ProgramTest, seeded


def draw_values(rng, count):
    """Stretches that are random, narrow, skewed, constant or in order."""
    values = []
    while len(values) < count:
        middle = rng.randrange(-10**6, 10**6) if values else 0
        width = 10 ** rng.choice([2, 6, 6, 6, 12])
        draw = rng.choice([
            lambda i, m=middle, w=width: m + rng.randrange(-w, w),
            lambda i, m=middle, w=width: m + rng.randrange(-w, w),
            lambda i, m=middle, w=width: m + int(w ** rng.random()),
            *([lambda i, m=middle: m, lambda i, m=middle: m + i] if values else []),
        ])
        values += map(draw, range(rng.randrange(count // 8, count)))
    return values


def spell_number(rng, value, decimals, odd_share):
    text = format(Decimal(value).scaleb(-rng.choice(decimals)), "f")
    return text.replace("-", "-0") if value < 0 and rng.random() < odd_share else text


class Bins(ProgramTest):
    def sort_in_blocks(self, rng, text, args):
        self.write("in.txt", text)
        settings = ["--threads", rng.choice([1, 2, 5]), *rng.choice([[], [], ["--spill=always"], ["--batch-size=5"]])]
        env = {"NUMASORT_BLOCK_BYTES": str(rng.choice([600, 4096, 30_000]))}
        parts = rng.choice([[], ["--departition=concat", "--partitions=7"]])
        result = self.numasort("in.txt", *args, *settings, *parts, env=env, stats=True)
        if "--spill=always" in settings:
            self.assertGreater(result.stats.get("runs_spilled", 0), 0, result)
        return result

    @seeded(40)
    def test_records_keep_their_order_among_equal_keys(self, rng):
        stem = "x" * rng.choice([0, 20, 50, 300])
        rows = [(f"{value % 3}{stem}{value}", place) for place, value in enumerate(draw_values(rng, 6000))]
        spell = "{},{}\n".format
        result = self.sort_in_blocks(rng, "".join(spell(*row) for row in rows), ["--format=csv", "--no-header", "--by=1 text"])
        self.assert_output(result, "".join(spell(*row) for row in sorted(rows, key=lambda row: row[0])))

    @seeded(40)
    def test_lines_get_back_the_start_that_their_bin_shares(self, rng):
        end = rng.choice("\n\n\0")
        stems = [f"{host}/{'ü' * rng.choice([4, 20, 200])}/" for host in rng.sample(range(100), rng.choice([1, 2, 9]))]
        lines = [f"{rng.choice(stems)}{value}" for value in draw_values(rng, 5000)]
        for odd in "", stems[0], stems[0][:-2], stems[0] + "y" * rng.choice([300, 40_000, 65_500, 200_000]):
            lines.insert(rng.randrange(len(lines)), odd)
        args = rng.choice([[], [], ["-u"], ["--merge-buffer=100"], ["--bottom=100%"]])
        wanted = sorted(set(lines) if args == ["-u"] else lines, key=str.encode)
        result = self.sort_in_blocks(rng, "".join(line + end for line in lines), args + ["-z"] * (end == "\0"))
        self.assert_output(result, "".join(line + end for line in wanted))

    @skipIf(SANITIZED, "a sanitizer takes part of the memory limit")
    @seeded(1)
    def test_shared_starts_take_no_memory(self, rng):
        lines = [f"{'/a/long/path' * 20}/{rng.randrange(10**6)}\n" for _ in range(500_000)]
        self.write("in.txt", "".join(lines))
        result = self.numasort("in.txt", "-S112M", "--threads=2", stats=True)
        self.assert_output(result, "".join(sorted(lines)))
        self.assertEqual(result.stats.get("runs_spilled", 0), 0, result)

    @seeded(60)
    def test_numbers_come_back_as_they_were_written(self, rng):
        decimals, odd_share = rng.choice([[0], [0], [2], [0, 1, 3]]), rng.choice([0, 0, 0.001, 0.2])
        lines = [spell_number(rng, value, decimals, odd_share) + "\n" for value in draw_values(rng, 8000)]
        args = rng.choice([["-n"], ["-rn"], ["-sn"], ["-srn"], ["--format=lines", "--by=1 num"]])
        flags = args[0] if len(args) == 1 else "s"
        key = Decimal if "s" in flags else lambda line: (Decimal(line), line)
        self.assert_output(self.sort_in_blocks(rng, "".join(lines), args), "".join(sorted(lines, key=key, reverse="r" in flags)))

    @seeded(6)
    def test_lines_of_any_length_get_their_own_counts(self, rng):
        counts = Counter({f"{number}{'x' * rng.choice([0, 9, 25, 29, 70])}": int(100 ** rng.random()) for number in range(1500)})
        lines = [f"{line}\n" for line in counts.elements()]
        result = self.sort_in_blocks(rng, "".join(rng.sample(lines, len(lines))), ["-u", "--count=n"])
        self.assert_output(result, "".join(f"{line}\t{count}\n" for line, count in sorted(counts.items())))

    @seeded(1)
    def test_a_bin_that_outgrows_a_slice_is_merged(self, rng):
        values = [rng.randrange(10**9) for _ in range(200_000)] + [5 * 10**8 + rng.randrange(999) for _ in range(150_000)]
        self.write("in.txt", "".join(f"{value}\n" for value in values))
        self.assert_output(self.numasort("in.txt", "-n"), "".join(f"{value}\n" for value in sorted(values)))
        self.assert_output(self.numasort("in.txt"), "".join(sorted(f"{value}\n" for value in values)))

    @seeded(2)
    def test_spilled_bins_of_any_size_are_sorted(self, rng):
        """Later rows crowd a few bins, so that their pieces are too large for one segment, and then for a slice."""
        def rows(count, low, width):
            return [f"{low + rng.randrange(width):09}" for _ in range(count)]
        crowd = rows(4000, 10**8, 10**5) + rows(12_000, 3 * 10**8, 10**4) + rows(40_000, 5 * 10**8, 3)
        keys = rows(20_000, 0, 10**9) + rng.sample(crowd + rows(100_000, 0, 10**9), 156_000)
        lines = [f"{key},{place:0190}\n" for place, key in enumerate(keys)]
        self.write("in.csv", "".join(lines))
        settings = ["-S48M", f"--threads={rng.choice([1, 2])}", f"--compress-temp={rng.choice(['none', 'lz4'])}"]
        for parts in [], ["--departition=concat", "--partitions=50"]:
            result = self.numasort("in.csv", "--no-header", "--by=1 text", *settings, *parts, stats=True)
            self.assert_output(result, "".join(sorted(lines, key=lambda line: line[:9])))
            self.assertGreater(result.stats["runs_spilled"], 0, result)
