"""Runs each exact case of the cases_ modules plainly, on one thread, and spilling in tiny blocks on seven."""

import importlib
import re

from casebook import CASES, Refusal
from support import SANITIZED, ProgramTest

MODES = (("", {}), ("--threads 1", {}), ("--threads 7 --run-rows 2", {"NUMASORT_BLOCK_BYTES": "16"}))


class Cases(ProgramTest):
    def check(self, case):
        # A sanitized program is slow to start, so it gets the mode that reaches the most code.
        for options, env in MODES[-1:] if SANITIZED else MODES:
            self.new_folder()
            for name, data in case.files.items():
                self.write(name, data)
            result = self.shell(case.script, options, env)
            if isinstance(case.want, Refusal):
                self.assert_refused(result, *case.want.words)
            else:
                self.assert_output(result, case.want)


for module in ("cases_everyday", "cases_keys", "cases_formats"):
    importlib.import_module(module)
for number, (title, listed) in enumerate(CASES.items()):
    method = "test_" + re.sub(r"\W+", "_", title)
    setattr(Cases, f"{method}_{number}" if hasattr(Cases, method) else method, lambda self, case=listed: self.check(case))
