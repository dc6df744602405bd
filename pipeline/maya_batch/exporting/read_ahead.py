"""Renders clips in threads, ahead of their writing, within a bound on memory."""

import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from maya_batch.exporting.clip import Clip
from maya_batch.exporting.dialogue import Dialogue, turns_of
from maya_batch.exporting.render import Renderer
from maya_batch.exporting.sample import Sample

MAX_AHEAD_BYTES = 512_000_000

_CLIPS_PER_THREAD = 2
_MAX_THREADS = 16  # a single thread reads and writes for them all


def rendered(
    rows: Iterable[Sequence[Clip | Dialogue]], renderer: Renderer
) -> Generator[Sample | str, None, None]:
    """Render the clips of each of `rows`, and yield the results in order.

    No clip is begun, and no row is read, while unwritten clips hold over `MAX_AHEAD_BYTES`.
    """
    threads = renderer.options.threads or min(os.cpu_count() or 1, _MAX_THREADS)
    pending: deque[tuple[Future[Sample | str], int]] = deque()
    ahead_bytes = 0
    pool = ThreadPoolExecutor(threads)
    try:
        for clip, size in _with_bytes_held(rows, renderer):
            pending.append((pool.submit(renderer.render, clip), size))
            ahead_bytes += size
            while len(pending) == _CLIPS_PER_THREAD * threads or ahead_bytes > MAX_AHEAD_BYTES:
                ahead_bytes -= pending[0][1]
                yield pending.popleft()[0].result()
        while pending:
            yield pending.popleft()[0].result()
    finally:
        pool.shutdown(cancel_futures=True)


def _with_bytes_held(
    rows: Iterable[Sequence[Clip | Dialogue]], renderer: Renderer
) -> Iterator[tuple[Clip | Dialogue, int]]:
    """Each clip, and the memory that writing it frees. A row is freed with its last clip."""
    for *earlier, last in rows:
        for clip in earlier:
            yield clip, renderer.working_bytes(clip)
        held = [turn.row for turn in turns_of(last)]
        row_bytes = sum(len(row["audio"]["bytes"]) + len(row["extra"]) for row in held)
        yield last, renderer.working_bytes(last) + row_bytes
