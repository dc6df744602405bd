"""Sends each clip to the recogniser of its language, and scores what comes back."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import regex
import soxr

from maya_batch.engines.base import Word
from maya_batch.job import Job
from maya_batch.quality.asr import compare
from maya_batch.quality.asr.base import AsrInput, Recogniser, explaining_recogniser_memory
from maya_batch.quality.asr.loading import load_recogniser
from maya_batch.quality.verdict import EditCounts
from maya_batch.text.languages import LANGS, fits_script

GROUP_SIZE = 32
"""Clips worth gathering for one call of `Transcriber.transcribe`."""

_LATIN = regex.compile(r"\p{Script=Latin}")
_FOREIGN_SHARE = 0.1


@dataclass(frozen=True)
class AsrResult:
    """What a recogniser made of a clip."""

    text: str
    errors: EditCounts
    words: tuple[Word, ...] | None


def recogniser_names(job: Job) -> list[str]:
    """Each recogniser that `job` names, once."""
    return sorted({name for name in (job.asr, *job.asr_by_lang.values()) if name})


class Transcriber:
    """A job's recognisers, loaded. Threads take turns."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._lock = threading.Lock()
        self._recognisers = {
            name: load_recogniser(name, job.trust_remote_code) for name in recogniser_names(job)
        }

    def transcribe(self, clips: Sequence[AsrInput], sample_rate: int) -> list[AsrResult | None]:
        """A result for each clip, or None where no recogniser can judge it."""
        wanted = [compare.spoken_letters(clip.text, clip.lang) for clip in clips]
        by_lang = defaultdict(list)
        for index, clip in enumerate(clips):
            if _can_be_compared(wanted[index], clip):
                by_lang[clip.lang].append(index)
        results: list[AsrResult | None] = [None] * len(clips)
        for lang, indices in by_lang.items():
            if (recogniser := self._recogniser_of(lang)) is None:
                continue
            batch = [_resampled(clips[i], sample_rate, recogniser.sample_rate) for i in indices]
            with self._lock, explaining_recogniser_memory():
                transcripts = recogniser.transcribe(batch, lang)
            for i, heard in zip(indices, transcripts, strict=True):
                forms = filter(None, dict.fromkeys([wanted[i], _respelt_letters(clips[i])]))
                counts = (compare.count_errors(form, heard.text, lang) for form in forms)
                errors = min(counts, key=lambda count: count.rate)
                results[i] = AsrResult(heard.text, errors, heard.words)
        return results

    def _recogniser_of(self, lang: str) -> Recogniser | None:
        recogniser = self._recognisers.get(self._job.asr_by_lang.get(lang) or self._job.asr or "")
        return recogniser if recogniser and recogniser.covers(lang) else None


def _respelt_letters(clip: AsrInput) -> str:
    if clip.model_text is None or clip.model_text == clip.text:
        return ""
    return compare.spoken_letters(clip.model_text, clip.lang)


def _can_be_compared(wanted: str, clip: AsrInput) -> bool:
    """Whether the text is in its language's own script.

    A recogniser writes only that, so romanised and much-mixed text cannot be compared.
    """
    if clip.lang not in LANGS:  # its script is not known
        return bool(wanted)
    latin = len(_LATIN.findall(wanted))
    foreign = len(wanted) - latin if clip.lang == "en" else latin
    return foreign < _FOREIGN_SHARE * len(wanted) and fits_script(clip.text, clip.lang)


def _resampled(clip: AsrInput, sample_rate: int, wanted_rate: int) -> AsrInput:
    audio = soxr.resample(clip.audio.clip(-1, 1), sample_rate, wanted_rate)
    return replace(clip, audio=audio if len(audio) else np.zeros(1, np.float32))
