"""Holds the tree to the rules in docs/developing.md."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# A folder may include itself and the levels after its own.
LEVELS = [["bench"], ["engine"], ["partition", "merge"], ["run", "extract", "format"], ["key", "numa", "io"], ["base", "module"]]
LEVEL_OF = {folder: level for level, folders in enumerate(LEVELS) for folder in folders}
CLIENTS = ["tools", "examples", "python"]
# The generator runs no job, and takes only its threads from the library. Arrow's structures are public in any case.
BORROWED = ["tools/gen/stream.c includes base/turn.h", "tools/gen/stream.c includes numa/crew.h",
            "python/extension/job.h includes module/arrow_abi.h"]


def includes(folder):
    for path in sorted((ROOT / folder).rglob("*")):
        if path.suffix in (".c", ".cc", ".h"):
            for mark, name in re.findall(r'^\s*#\s*include\s*(["<])(.+?)[">]', path.read_text(), re.M):
                if (ROOT / name).is_file() or (mark == '"' and name != "numasort.h"):
                    yield f"{path.relative_to(ROOT)} includes {name}", name.split("/")[0]


class Layout(unittest.TestCase):
    def test_includes_point_down(self):
        for folder, level in LEVEL_OF.items():
            wrong = [line for line, target in includes(folder) if target != folder and LEVEL_OF.get(target, -1) <= level]
            self.assertEqual(wrong, [])
        self.assertIn("partition", {target for _, target in includes("engine")})

    def test_programs_see_only_the_public_header(self):
        for folder in CLIENTS:
            self.assertEqual([line for line, target in includes(folder) if target != folder and line not in BORROWED], [])

    def test_the_public_header_stands_alone(self):
        self.assertEqual(list(includes("include")), [])


if __name__ == "__main__":
    unittest.main()
