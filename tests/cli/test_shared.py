"""What many workers do together: they share the keys that they have seen, and find their places in one output."""

from support import ProgramTest, seeded


def first_of_each(lines):
    return "".join(line for _, line in sorted({line.split(",")[0]: line for line in reversed(lines)}.items()))


class ManyWorkers(ProgramTest):
    def unique(self, names, block_bytes, *args):
        return self.numasort(*names, "--no-header", "--by=1 text", "-u", "--threads=7", "-S1G", "--no-sync", *args, stats=True,
                             env={"NUMASORT_BLOCK_BYTES": str(block_bytes)})

    @seeded(30)
    def test_the_first_record_of_each_key_is_kept(self, rng):
        """Many keys fill the table that the workers share, and long ones fill its chunks."""
        keys = [f"k{rng.getrandbits(40)}" + "x" * rng.choice([0, 0, 20, 50, 900]) for _ in range(rng.choice([1, 30, 300, 3000]))]
        lines = [f"{rng.choice(keys)},{place}\n" for place in range(3000)]
        cut = rng.randrange(len(lines))
        names = [self.write("a.csv", "".join(lines[:cut + 1])), self.write("b.csv", "".join(lines[cut:]))]
        self.assert_done(self.unique(names, rng.choice([2000, 20_000]), "-o", "out.csv"))
        self.assert_same(self.read("out.csv"), first_of_each(lines))

    def test_a_key_passes_once_and_not_for_each_worker(self):
        """Keys come in pairs, so that no sieve rests. Each comes again only after many blocks."""
        lines = [f"k{place // 2 % 5000},{place:0100}\n" for place in range(100_000)]
        result = self.unique([self.write("in.csv", "".join(lines))], 2000)
        self.assert_output(result, first_of_each(lines))
        self.assertLess(result.stats["records_merged"], 2 * 5000)

    @seeded(1)
    def test_tasks_of_uneven_output_keep_their_order(self, rng):
        """It is large enough for a worker to park one task's bytes and start the next."""
        keys = [rng.randrange(10**6) // rng.choice([1, 1000]) for _ in range(60_000)]
        lines = [f"k{key:07},{place:0{rng.choice([10, 2000])}}\n" for place, key in enumerate(keys)]
        self.write("in.csv", "".join(lines))
        self.assert_done(self.numasort("in.csv", "--no-header", "--by=1 text", "-u", "--threads=3", "-S1G", "--no-sync", "-o", "out.csv"))
        self.assert_same(self.read("out.csv"), first_of_each(lines))
