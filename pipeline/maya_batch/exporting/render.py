"""Makes a clip into a sample: cut, trim, speed and rate, augmentation, loudness, encode."""

import io
from dataclasses import dataclass

import soundfile

from maya_batch.errors import MayaBatchError
from maya_batch.exporting import effects
from maya_batch.exporting.augmentation import Augmenter
from maya_batch.exporting.clip import Clip, Sample
from maya_batch.exporting.effects import Audio
from maya_batch.exporting.encoding import LOSSY, MAX_WAV_FRAMES, encode
from maya_batch.exporting.filters import is_surely_too_long, length_refusal
from maya_batch.exporting.options import ExportOptions
from maya_batch.exporting.record import AppliedEffects, make_record
from maya_batch.wording import quoted

_WORKING_BYTES_PER_FRAME = 16  # float32 audio, and the copies that effects and encoding make


@dataclass(frozen=True)
class Renderer:
    """Renders clips. It holds no changing state: draws depend on the seed and a clip's key."""

    options: ExportOptions
    source_rate: int
    sample_rate: int
    augmenter: Augmenter
    notice: str

    def working_bytes(self, clip: Clip) -> int:
        """About how much memory it takes to render `clip`."""
        rate = max(self.source_rate, self.sample_rate / clip.speed)
        return round(clip.source_seconds * rate) * _WORKING_BYTES_PER_FRAME

    def render(self, clip: Clip) -> Sample | str:
        """The clip's sample, or the name of the filter that refuses it."""
        if is_surely_too_long(clip, self.options):
            return "--max-seconds"
        audio, start = _decode_stretch(clip, self.source_rate)
        if self.options.trim_silence:
            first, last = effects.sound_bounds(audio, self.source_rate)
            audio, start = audio[first:last], start + first
        audio = effects.resample(audio, self.source_rate * clip.speed, self.sample_rate)
        seconds = len(audio) / self.sample_rate
        if refusal := length_refusal(seconds, self.options):
            return refusal
        if self.options.audio_format == "wav" and len(audio) > MAX_WAV_FRAMES:
            raise _too_long_for_wav(clip)
        audio, augmentation = self.augmenter.apply(audio, clip.key, clip.split)
        audio, gain_limited = self._levelled(audio)
        applied = AppliedEffects(start / self.source_rate, seconds, self.sample_rate, augmentation)
        data = encode(audio, self.sample_rate, self.options.audio_format)
        return Sample(clip, data, len(audio), make_record(clip, applied, self.notice), gain_limited)

    def _levelled(self, audio: Audio) -> tuple[Audio, bool]:
        """`audio` at its final level, and whether that falls short of the loudness asked for."""
        if self.options.loudness is not None:
            audio = effects.set_loudness(audio, self.sample_rate, self.options.loudness)
            return effects.limit_peak(audio, effects.HEADROOM_PEAK)
        ceiling = effects.HEADROOM_PEAK if self.options.audio_format in LOSSY else 1.0
        return effects.limit_peak(audio, ceiling)[0], False


def _decode_stretch(clip: Clip, rate: int) -> tuple[Audio, int]:
    """Decode only the clip's part of its row: its samples, and the index of the first."""
    start, end = round(clip.start_seconds * rate), round(clip.end_seconds * rate)
    try:
        with soundfile.SoundFile(io.BytesIO(clip.row["audio"]["bytes"])) as file:
            file.seek(start)
            audio = file.read(end - start, dtype="float32")
    except soundfile.LibsndfileError as error:
        raise _damaged(clip, error.error_string) from error
    if len(audio) < end - start:
        raise _damaged(clip, "it ends too soon")
    return audio, start


def _too_long_for_wav(clip: Clip) -> MayaBatchError:
    return MayaBatchError(
        f"Row {quoted(clip.row['id'])} is too long for a WAV file, which holds 4 GiB. "
        "Add --per-piece, lower --sample-rate, or leave it out with --max-seconds."
    )


def _damaged(clip: Clip, cause: str) -> MayaBatchError:
    return MayaBatchError(
        f"The audio of row {quoted(clip.row['id'])} is damaged ({cause}). "
        "`maya-batch verify` names every damaged shard and says how to remake it."
    )
