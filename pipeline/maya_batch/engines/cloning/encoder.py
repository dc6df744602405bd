"""Encodes each reference clip once, however many pieces, shards and runs use it."""

import functools
from collections.abc import Callable
from typing import Any, Self

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from maya_batch.engines import backend, cloning, hub
from maya_batch.engines.base import Reference
from maya_batch.engines.cloning import ecapa, features
from maya_batch.engines.cloning.cache import ArrayCache
from maya_batch.engines.cloning.clip import read_clip, resample
from maya_batch.engines.disk_cache import cache_home
from maya_batch.engines.mimi import SAMPLE_RATE
from maya_batch.engines.mimi.codec import Mimi

_CACHE_FOLDER = "references-1"
"""Take the next number whenever the same clip and weights come to give another result."""


class ReferenceEncoder:
    """Codes and speaker vectors of clips. Neither network is loaded until a clip needs it."""

    def __init__(
        self, mimi: Mimi, codec_revision: str, speaker_encoder_source: str | None = None
    ) -> None:
        self._mimi = mimi
        self._codec_revision = codec_revision
        self._source = speaker_encoder_source
        self._cache = ArrayCache(cache_home() / _CACHE_FOLDER)

    @classmethod
    def random(cls, mimi: Mimi, seed: int) -> Self:
        """An encoder with a random speaker network at the real sizes. It keeps no files."""
        encoder = cls(mimi, "random")
        encoder._cache = ArrayCache(None)
        encoder._speaker_revision = "random"
        encoder._ecapa = ecapa.Ecapa(ecapa.random_tensors(ecapa.tensor_shapes(), seed))
        return encoder

    def codes(self, reference: Reference) -> NDArray[np.int16]:
        """The clip as [frames, levels]."""

        def encode(audio: NDArray[np.float32]) -> NDArray[np.int16]:
            return np.array(self._mimi.encode(mx.array(audio)[None])[0], np.int16)

        return self._cached(f"codes {self._codec_revision}", reference, encode)

    def speaker(self, reference: Reference) -> NDArray[np.float32]:
        """The clip's speaker vector, of unit length."""

        def embed(audio: NDArray[np.float32]) -> NDArray[np.float32]:
            # By way of 24 kHz even for a 16 kHz clip: the official engine's vectors are made so.
            return self._ecapa.embed(resample(audio, SAMPLE_RATE, features.SAMPLE_RATE))

        return self._cached(f"speaker {self._speaker_revision}", reference, embed)

    def _cached(
        self,
        network: str,
        reference: Reference,
        compute: Callable[[NDArray[np.float32]], NDArray[Any]],
    ) -> NDArray[Any]:
        """Compute or look up a clip's encoding.

        The key names the device: each rounds differently, and a shared cache must not change what a
        machine makes.
        """
        device = backend.start()
        key = f"{network} {device.kind} {device.name} {reference.sha256}"
        return self._cache.get(key, lambda: compute(read_clip(reference)))

    @functools.cached_property
    def _speaker_files(self) -> hub.ModelFiles:
        return cloning.fetch_speaker_encoder(self._source)

    @functools.cached_property
    def _speaker_revision(self) -> str:
        return cloning.speaker_encoder_revision(self._speaker_files)

    @functools.cached_property
    def _ecapa(self) -> ecapa.Ecapa:
        return ecapa.Ecapa.load(self._speaker_files.folder / cloning.CHECKPOINT_FILE)
