"""How far a run has got: a bar for its terminal, and a small file for `status`."""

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
from maya_batch.corpus.status import Pace, extent
from maya_batch.running.backlog import own_shards
from maya_batch.running.journal import Journal
from maya_batch.running.opening import Opened

_LOGGED_EVERY = 60
"""Seconds between lines of progress when standard error is not a terminal."""


class Progress:
    """Counts seconds of speech. A thread of its own draws, so the engine's thread only adds."""

    def __init__(self, opened: Opened, corpus: Corpus, journal: Journal) -> None:
        self._shards = own_shards(opened.job, opened.state)
        self._file = opened.workspace / PROGRESS_FILE
        self._journal = journal
        self._patience = math.ceil(2 * opened.job.stall_seconds)
        self._idle_seconds = 0
        self._extent = extent(corpus, self._shards)
        self._in_hand: dict[int, float] = {}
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

    def speak(self, index: int, seconds: float) -> None:
        """Count speech that a shard has made and not yet committed."""
        if seconds and not self._speaking:  # loading the model is no part of the speed
            self._began, self._speaking = time.monotonic(), True
        if seconds:
            self._idle_seconds = 0
        self._in_hand[index] = self._in_hand.get(index, 0.0) + seconds

    def forget(self, index: int) -> None:
        """A shard starts over."""
        self._in_hand.pop(index, None)

    def commit(self, index: int, seconds: float) -> None:
        """Put a shard's true figure in place of its running count."""
        self._committed_seconds += seconds
        self._speaking, self._idle_seconds = True, 0
        self.forget(index)

    def take_stock(self, corpus: Corpus) -> None:
        """Count every commit so far, those of other runs included."""
        self._extent = extent(corpus, self._shards)

    def _pace(self) -> Pace:
        in_hand = sum(list(self._in_hand.values()))
        elapsed = time.monotonic() - self._began
        return Pace(in_hand, (self._committed_seconds + in_hand) / elapsed)

    def _publish(self, pace: Pace) -> None:
        with suppress(OSError):  # never synced: it means nothing once this run is dead
            self._file.with_suffix(".new").write_text(json.dumps(vars(pace)))
            self._file.with_suffix(".new").replace(self._file)

    def _count_idleness(self) -> None:
        """A stalled worker is replaced sooner than this. These are waits that no run can end."""
        self._idle_seconds += 1
        if self._idle_seconds % self._patience == 0:
            self._journal.say(
                f"Nothing has moved for {self._idle_seconds:,} s. This run may be waiting for a "
                "disk, for Dask workers, or for a shard that another run holds."
            )

    def _keep_drawing(self) -> None:
        drawn = self._journal.aloud and sys.stderr.isatty()
        layout = "{percentage:3.0f}%|{bar}| {desc}"
        with suppress(OSError), tqdm(total=1, bar_format=layout, disable=not drawn) as bar:
            for second in itertools.count(1):
                ended, pace = self._ended.wait(1), self._pace()
                self._publish(pace)
                self._count_idleness()
                bar.n, line = self._extent.fraction(pace), self._extent.describe(pace)
                if drawn:
                    bar.set_description_str(line)
                elif self._journal.aloud and second % _LOGGED_EVERY == 0:
                    print(f"{bar.n:.0%}: {line}", file=sys.stderr)
                if ended:
                    return
