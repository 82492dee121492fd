"""A job whose statuses are exceptions."""

import json
import warnings
from collections.abc import Callable, Mapping
from typing import TypeAlias

from . import _engine
from ._errors import BY_STATUS, Notice
from ._options import settings
from ._reports import PHASES, Progress, Stats

Watcher: TypeAlias = Callable[[Progress], object]


class Job(_engine.Job):
    def __init__(self, keywords: Mapping[str, object], watcher: Watcher | None) -> None:
        if watcher is not None and not callable(watcher):
            raise TypeError("progress takes a function, which is called with a numasort.Progress")
        self.watcher = watcher
        self.stats: Stats | None = None
        for setting in settings(keywords):
            self.check(self.set(*setting))

    def read_texts(self) -> list[str]:
        return [text.decode(errors="backslashreplace") for text in self.texts()]

    def check(self, status: int) -> None:
        if not status:
            return
        message, notices, _, _ = self.read_texts()
        failure = BY_STATUS[status](message)
        for line in notices.splitlines():
            failure.add_note(line)
        raise failure

    def watch(self) -> None:
        if self.watcher is not None:
            phase, fraction, *counts = self.progress()
            self.watcher(Progress(PHASES[phase], fraction if fraction >= 0 else None, *counts))

    def finish(self, status: int) -> Stats:
        self.check(status)
        _, notices, report, stats = self.read_texts()
        self.stats = Stats(json.loads(stats or "{}") | ({"report": report} if report else {}))
        self.watch()
        if notices:
            warnings.warn(notices.rstrip("\n"), Notice, stacklevel=3)
        return self.stats

    def advance(self) -> None:
        if self.stats is None:
            status, has_batch = self.fetch()
            if not has_batch:
                self.finish(status)
