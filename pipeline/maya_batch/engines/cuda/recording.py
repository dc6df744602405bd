"""Records a function of arrays as a CUDA graph, once for each shape of its arguments."""

import weakref
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import mlx.core as mx
import numpy as np

from maya_batch.engines.cuda.arena import Arena
from maya_batch.engines.cuda.buffers import Buffer, reserve
from maya_batch.engines.cuda.driver import Graph, Stream, pinned

_ARRAYS = (np.ndarray, mx.array, Buffer)
_GROWTH = 1.25


class Launcher(Protocol):
    """What a recording needs of a `Device`."""

    stream: Stream

    def find(self, array: Any) -> Buffer: ...

    def tracing(self, arena: Arena) -> AbstractContextManager[None]: ...


class _Recording(NamedTuple):
    graph: Graph
    inputs: list[Any]
    """Where the graph reads each argument."""
    results: Any


class Recorded:
    """A function that launches only through `device`, and decides nothing by an array's values.

    Like `mx.compile`, it takes arrays and hashable constants. All its shapes share one arena, in
    which a call's results last until the next call.
    """

    def __init__(self, device: Launcher, function: Callable[..., Any]) -> None:
        self._device, self._function = device, function
        self._recordings: dict[Hashable, _Recording] = {}
        self._memory: Buffer | None = None
        # The arena and the function's weights go back to MLX only once no replay uses them.
        weakref.finalize(self, device.stream.wait).atexit = False

    def __call__(self, *arguments: Any) -> Any:
        key = tuple((a.shape, str(a.dtype)) if isinstance(a, _ARRAYS) else a for a in arguments)
        if key not in self._recordings:
            recording = self._record(arguments)
            self._recordings[key] = recording
        graph, inputs, results = self._recordings[key]
        staged = self._send(arguments, inputs)
        graph.replay()
        self._device.stream.hold(staged, arguments)
        self._device.stream.mark()
        return results

    def _record(self, arguments: Sequence[Any]) -> _Recording:
        """Run the function twice: dry, to size its arena and prepare its kernels, then captured."""
        self._trace(arguments, dry := Arena(None))
        if self._memory is None or self._memory.nbytes < dry.peak:
            self._device.stream.wait()
            held = self._memory.nbytes if self._memory else 0
            self._recordings.clear()
            self._memory = None
            mx.clear_cache()  # there may be no room for the old arena beside the new
            self._memory = reserve(max(dry.peak, int(held * _GROWTH)))
        traced: list[Any] = []
        graph = Graph(
            self._device.stream.handle,
            lambda: traced.extend(self._trace(arguments, Arena(self._memory))),
        )
        return _Recording(graph, *traced)

    def _trace(self, arguments: Sequence[Any], arena: Arena) -> tuple[list[Any], Any]:
        inputs = list(arguments)
        for kind in (np.ndarray, mx.array | Buffer):  # the host's lie together, for a single copy
            for index, argument in enumerate(arguments):
                if isinstance(argument, kind):
                    dtype = getattr(mx, str(argument.dtype).rpartition(".")[2])
                    inputs[index] = arena.take(tuple(argument.shape), dtype)
        with self._device.tracing(arena):
            return inputs, self._function(*inputs)

    def _send(self, arguments: Sequence[Any], inputs: Sequence[Any]) -> object:
        """Copy the arguments to where the graph reads them. Returns what must be kept meanwhile."""
        stream, pairs = self._device.stream, list(zip(arguments, inputs, strict=True))
        for argument, target in pairs:
            if isinstance(argument, mx.array | Buffer):
                stream.copy(target.address, self._device.find(argument).address, target.nbytes)
        if not (sent := [pair for pair in pairs if isinstance(pair[0], np.ndarray)]):
            return None
        first, last = sent[0][1].address, sent[-1][1]
        staged = pinned(last.address + last.nbytes - first)
        for values, target in sent:
            place = staged[target.address - first :][: target.nbytes]
            place.view(values.dtype).reshape(values.shape)[...] = values
        stream.copy(first, staged.ctypes.data, staged.nbytes)
        return staged
