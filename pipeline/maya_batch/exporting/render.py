"""Makes a clip into a sample: cut, trim, speed and rate, mix, augmentation, loudness, encode."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import soundfile

from maya_batch.errors import MayaBatchError
from maya_batch.exporting import effects
from maya_batch.exporting.augmentation import Augmentation, Augmenter
from maya_batch.exporting.clip import Clip
from maya_batch.exporting.dialogue import Dialogue, turns_of
from maya_batch.exporting.effects import Audio
from maya_batch.exporting.encoding import LOSSY, MAX_WAV_SAMPLES, encode
from maya_batch.exporting.filters import SILENT_TURN, is_surely_too_long, length_refusal
from maya_batch.exporting.options import ExportOptions
from maya_batch.exporting.record import AppliedEffects, make_dialogue_record, make_record
from maya_batch.exporting.sample import Sample
from maya_batch.exporting.timeline import Timeline
from maya_batch.wording import quoted

_WORKING_BYTES_PER_FRAME = 16  # float32 audio, and the copies that effects and encoding make
_DIALOGUE_COPIES = 3  # its turns, and up to two channels


@dataclass(frozen=True)
class Renderer:
    """Renders clips. It holds no changing state: draws depend on the seed and a clip's key."""

    options: ExportOptions
    source_rate: int
    sample_rate: int
    augmenter: Augmenter
    notice: str

    def working_bytes(self, clip: Clip | Dialogue) -> int:
        """About how much memory it takes to render `clip`."""
        rate = max(self.source_rate, self.sample_rate / clip.speed)
        seconds = sum(turn.source_seconds for turn in turns_of(clip))
        copies = _DIALOGUE_COPIES if isinstance(clip, Dialogue) else 1
        return round(seconds * rate) * _WORKING_BYTES_PER_FRAME * copies

    def render(self, clip: Clip | Dialogue) -> Sample | str:
        """The clip's sample, or the name of the filter that refuses it."""
        return self._dialogue(clip) if isinstance(clip, Dialogue) else self._clip(clip)

    def _clip(self, clip: Clip) -> Sample | str:
        if is_surely_too_long(clip, self.options):
            return "--max-seconds"
        audio, start = _decode_stretch(clip, self.source_rate)
        if self.options.trim_silence:
            first, last = effects.sound_bounds(audio, self.source_rate)
            audio, start = audio[first:last], start + first
        audio = self._at_speed(audio, clip.speed)
        seconds = len(audio) / self.sample_rate
        if refusal := length_refusal(seconds, self.options):
            return refusal
        if self.options.audio_format == "wav" and len(audio) > MAX_WAV_SAMPLES:
            raise _too_long_for_wav(f"Row {quoted(clip.id)}", "Add --per-piece, lower")
        audio, augmentation = self.augmenter.apply(audio, clip.key, clip.split)
        applied = AppliedEffects(start / self.source_rate, seconds, self.sample_rate, augmentation)
        audio, gain_limited = self._levelled(audio)
        return self._sample(clip, audio, make_record(clip, applied, self.notice), gain_limited)

    def _dialogue(self, dialogue: Dialogue) -> Sample | str:
        stored = (_decode_stretch(turn, self.source_rate)[0] for turn in dialogue.turns)
        turns = [self._at_speed(audio, dialogue.speed) for audio in stored]
        if not all(audio.any() for audio in turns):
            return SILENT_TURN
        timeline = Timeline(dialogue, turns, self.sample_rate, self.options)
        if refusal := length_refusal(timeline.frames / self.sample_rate, self.options):
            return refusal
        channels = 2 if self.options.format == "moshi" else 1
        if self.options.audio_format == "wav" and channels * timeline.frames > MAX_WAV_SAMPLES:
            raise _too_long_for_wav(f"Dialogue {quoted(dialogue.id)}", "Lower")
        if channels == 2:
            audio, augmentation = self._stereo(dialogue, timeline)
        else:
            audio, augmentation = self.augmenter.apply(timeline.mix(), dialogue.key, dialogue.split)
        record = make_dialogue_record(dialogue, timeline, augmentation, self.notice)
        audio, gain_limited = self._levelled(audio)
        return self._sample(dialogue, audio, record, gain_limited)

    def _stereo(self, dialogue: Dialogue, timeline: Timeline) -> tuple[Audio, Augmentation]:
        """The model's side and the others'. It learns to sound like its own, which stays clean."""
        are_main = dialogue.are_main(self.options.main_speaker)
        others, augmentation = timeline.mix(not each for each in are_main), Augmentation()
        if not all(are_main):
            others, augmentation = self.augmenter.apply(others, dialogue.key, dialogue.split)
        return np.column_stack([timeline.mix(are_main), others]), augmentation

    def _at_speed(self, audio: Audio, speed: float) -> Audio:
        return effects.resample(audio, self.source_rate * speed, self.sample_rate)

    def _sample(
        self, clip: Clip | Dialogue, audio: Audio, record: dict[str, Any], gain_limited: bool
    ) -> Sample:
        data = encode(audio, self.sample_rate, self.options.audio_format)
        return Sample(clip, data, len(audio), record, gain_limited)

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


def _too_long_for_wav(name: str, advice: str) -> MayaBatchError:
    return MayaBatchError(
        f"{name} is too long for a WAV file, which holds 4 GiB. "
        f"{advice} --sample-rate, or leave it out with --max-seconds."
    )


def _damaged(clip: Clip, cause: str) -> MayaBatchError:
    return MayaBatchError(
        f"The audio of row {quoted(clip.id)} is damaged ({cause}). "
        "`maya-batch verify` names every damaged shard and says how to remake it."
    )
