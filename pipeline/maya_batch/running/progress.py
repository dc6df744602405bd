"""Shows a run's progress: a bar for its terminal, and a small file for `status`."""

import itertools
import json
import math
import sys
import threading
import time
from contextlib import suppress

from tqdm import tqdm

from maya_batch.corpus.locks import PROGRESS_FILE
from maya_batch.corpus.reader import Corpus
from maya_batch.corpus.status import LiveProgress, speech_totals
from maya_batch.resume.opening import OpenedJob
from maya_batch.resume.pending import own_shards
from maya_batch.running.log import RunLog

_LOGGED_EVERY = 60
"""Seconds between lines of progress when standard error is not a terminal."""


class Progress:
    """Counts seconds of speech. A thread of its own draws, so the engine's thread only adds."""

    def __init__(self, opened: OpenedJob, corpus: Corpus, log: RunLog) -> None:
        self._shards = own_shards(opened.job, opened.state)
        self._file = opened.workspace / PROGRESS_FILE
        self._log = log
        self._max_idle_seconds = math.ceil(2 * opened.job.stall_seconds)
        self._idle_seconds = 0
        self._totals = speech_totals(corpus, self._shards)
        self._uncommitted: dict[int, float] = {}
        self._committed_seconds = 0.0
        self._began = time.monotonic()
        self._speaking = False
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._keep_drawing, daemon=True)

    def __enter__(self) -> "Progress":
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self._thread.join()

    def add_speech(self, index: int, seconds: float) -> None:
        """Count speech that a shard has made and not yet committed."""
        if seconds and not self._speaking:  # loading the model is no part of the speed
            self._began, self._speaking = time.monotonic(), True
        if seconds:
            self._idle_seconds = 0
        self._uncommitted[index] = self._uncommitted.get(index, 0.0) + seconds

    def forget(self, index: int) -> None:
        """Drop a shard's running count, as it starts over."""
        self._uncommitted.pop(index, None)

    def commit(self, index: int, seconds: float) -> None:
        """Put a shard's true figure in place of its running count."""
        self._committed_seconds += seconds
        self._speaking, self._idle_seconds = True, 0
        self.forget(index)

    def refresh(self, corpus: Corpus) -> None:
        """Count every commit so far, those of other runs included."""
        self._totals = speech_totals(corpus, self._shards)

    def _live(self) -> LiveProgress:
        uncommitted = sum(list(self._uncommitted.values()))
        elapsed = time.monotonic() - self._began
        return LiveProgress(uncommitted, (self._committed_seconds + uncommitted) / elapsed)

    def _publish(self, live: LiveProgress) -> None:
        with suppress(OSError):  # never synced: it means nothing once this run is dead
            self._file.with_suffix(".new").write_text(json.dumps(vars(live)))
            self._file.with_suffix(".new").replace(self._file)

    def _count_idleness(self) -> None:
        """Warn of a long wait that no run can end. A stalled worker is replaced sooner."""
        self._idle_seconds += 1
        if self._idle_seconds % self._max_idle_seconds == 0:
            self._log.say(
                f"Nothing has moved for {self._idle_seconds:,} s. This run may be waiting for a "
                "disk, for Dask workers, or for a shard that another run holds."
            )

    def _keep_drawing(self) -> None:
        drawn = self._log.verbose and sys.stderr.isatty()
        layout = "{percentage:3.0f}%|{bar}| {desc}"
        with suppress(OSError), tqdm(total=1, bar_format=layout, disable=not drawn) as bar:
            for second in itertools.count(1):
                ended, live = self._ended.wait(1), self._live()
                self._publish(live)
                self._count_idleness()
                bar.n, line = self._totals.fraction(live), self._totals.describe(live)
                if drawn:
                    bar.set_description_str(line)
                elif self._log.verbose and second % _LOGGED_EVERY == 0:
                    print(f"{bar.n:.0%}: {line}", file=sys.stderr)
                if ended:
                    return
