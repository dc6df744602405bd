"""Makes a row's clips into samples: cut, trim, speed and rate, noise, band, loudness, encode."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soundfile

from maya_batch.corpus.audio import decode
from maya_batch.errors import MayaBatchError
from maya_batch.exporting import effects
from maya_batch.exporting.clip import Clip, Sample
from maya_batch.exporting.effects import Audio
from maya_batch.exporting.encoding import LOSSY, encode
from maya_batch.exporting.filters import length_refusal
from maya_batch.exporting.noise import NoiseFolder
from maya_batch.exporting.options import ExportOptions
from maya_batch.exporting.record import AppliedEffects, make_record
from maya_batch.seeds import stable_hash
from maya_batch.wording import quoted


@dataclass(frozen=True)
class Renderer:
    """Renders clips. It holds no changing state: draws depend on the seed and a clip's key."""

    options: ExportOptions
    sample_rate: int
    noise: NoiseFolder | None
    notice: str

    def render(self, clips: Sequence[Clip]) -> list[Sample | str]:
        """For each of one row's clips, its sample or the name of the filter that refuses it."""
        row = clips[0].row
        try:
            audio, source_rate = decode(row["audio"]["bytes"])
        except soundfile.LibsndfileError as error:
            raise MayaBatchError(
                f"The audio of row {quoted(row['id'])} is damaged ({error.error_string}). "
                "`maya-batch verify` names every damaged shard and says how to remake it."
            ) from error
        return [self._sample(clip, audio, source_rate) for clip in clips]

    def _sample(self, clip: Clip, source: Audio, source_rate: int) -> Sample | str:
        start, end = self._bounds(clip, source, source_rate)
        audio = effects.resample(source[start:end], source_rate * clip.speed, self.sample_rate)
        seconds = len(audio) / self.sample_rate
        if refusal := length_refusal(seconds, self.options):
            return refusal
        audio, noise, snr_db = self._with_noise(clip, audio)
        telephone = self._chance(clip, "telephone", self.options.telephone) is not None
        if telephone:
            audio = effects.telephone_band(audio, self.sample_rate)
        audio, gain_limited = self._levelled(audio)
        applied = AppliedEffects(
            start / source_rate, seconds, self.sample_rate, noise, snr_db, telephone
        )
        data = encode(audio, self.sample_rate, self.options.audio_format)
        return Sample(clip, data, len(audio), make_record(clip, applied, self.notice), gain_limited)

    def _bounds(self, clip: Clip, source: Audio, rate: int) -> tuple[int, int]:
        start, end = round(clip.start_seconds * rate), round(clip.end_seconds * rate)
        if not self.options.trim_silence:
            return start, end
        first, last = effects.sound_bounds(source[start:end], rate)
        return start + first, start + last

    def _chance(self, clip: Clip, effect: str, share: float) -> np.random.Generator | None:
        """The draws for one effect on `clip`, or None if it is not among the share that get it."""
        if clip.split != "train" or not share:
            return None
        rng = np.random.default_rng(stable_hash(effect, self.options.seed, clip.key))
        return rng if rng.random() < share else None

    def _with_noise(self, clip: Clip, audio: Audio) -> tuple[Audio, str | None, float | None]:
        if not (self.noise and (rng := self._chance(clip, "noise", self.options.noise_share))):
            return audio, None, None
        low, high = self.options.snr_db
        snr_db = round(float(rng.uniform(low, high)), 2)
        name, noise = self.noise.draw(len(audio), self.sample_rate, rng)
        return effects.add_noise(audio, noise, snr_db), name, snr_db

    def _levelled(self, audio: Audio) -> tuple[Audio, bool]:
        """`audio` at its final level, and whether that falls short of the loudness asked for."""
        if self.options.loudness is not None:
            audio = effects.set_loudness(audio, self.sample_rate, self.options.loudness)
            return effects.limit_peak(audio, effects.HEADROOM_PEAK)
        ceiling = effects.HEADROOM_PEAK if self.options.audio_format in LOSSY else 1.0
        return effects.limit_peak(audio, ceiling)[0], False
