"""Runs the codec on a thread and a CUDA stream of its own, beside the decode loop."""

import struct
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from maya_batch.engines import cuda
from maya_batch.engines.maya.kernels.launch import launch
from maya_batch.engines.mimi.batching import BatchDecoder, Codes


class BackgroundDecoder:
    """Decodes pieces on its own thread.

    The loop's thread is busy launching steps, and this one's kernels fill the gaps between.
    """

    def __init__(self, decoder: BatchDecoder) -> None:
        self._decoder = decoder
        self._thread = ThreadPoolExecutor(1, "codec")
        self._staging = np.zeros(0, np.float32)

    def __call__(self, pieces: Sequence[Codes]) -> Callable[[], list[NDArray[np.float32]]]:
        return self._thread.submit(lambda: self._decoder.start(pieces).collect(self._read)).result

    def _read(self, audio: mx.array) -> NDArray[np.float32]:
        """Copy audio to pinned host memory.

        MLX would move the audio to managed memory, and then fault it in page by page.
        """
        if audio.size > self._staging.size:
            self._staging = np.frombuffer(memoryview(cuda.pinned(2 * audio.nbytes)), np.float32)
        low, high = struct.unpack("ii", struct.pack("Q", self._staging.ctypes.data))
        count = audio.size // 4  # a frame is a multiple of four samples
        mx.eval(launch("send", [audio], [((4,), mx.int32)], [low, high, count], threads=count))
        return self._staging[: audio.size].reshape(audio.shape)
