"""CTC models, such as wav2vec2, HuBERT and MMS. They write what they hear, and time each word."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maya_batch.errors import ModelError
from maya_batch.quality.asr import alignment
from maya_batch.quality.asr.base import AsrInput, Transcript, cut_at_pauses
from maya_batch.quality.asr.compare import spoken_words
from maya_batch.quality.limits import TAG, letters
from maya_batch.quality.signals import Samples

# For each language: the name of its MMS adapter, and letters that no model of it can lack.
_LANGUAGES = {
    "as": ("asm", "কতনমাৰ"),
    "bn": ("ben", "কতনমার"),
    "en": ("eng", "aehnostw"),
    "fr": ("fra", "aenstéèç"),
    "gu": ("guj", "કતનમાર"),
    "hi": ("hin", "कतनमार"),
    "kn": ("kan", "ಕತನಮಾರ"),
    "ml": ("mal", "കതനമാര"),
    "mr": ("mar", "कतनमाळ"),
    "or": ("ory", "କତନମାର"),
    "pa": ("pan", "ਕਤਨਮਾਰ"),
    "ta": ("tam", "கதனமார"),
    "te": ("tel", "కతనమార"),
    "zh": ("cmn-script_simplified", "的一是不了在"),
}
_WINDOW_SECONDS = 30.0
_MARGIN_SECONDS = 0.2  # silence around a clip: without it, a first or last sound is often missed
_PADDING = 1.2  # models without an attention mask hear the padding, so keep it small


class CtcRecogniser:
    """Decodes greedily, in batches of similar length that hold up to `batch_seconds`."""

    def __init__(self, model: Any, features: Any, tokenizer: Any, batch_seconds: float) -> None:
        self._model, self._features, self._tokenizer = model, features, tokenizer
        self.sample_rate: int = features.sampling_rate
        self._batch_samples = batch_seconds * self.sample_rate
        vocabulary = getattr(tokenizer, "vocab", {})
        self._adapters = {name for name, entry in vocabulary.items() if isinstance(entry, dict)}
        self._alphabet = set("".join(tokenizer.get_vocab()).lower())
        self._adapter: str | None = None

    def covers(self, lang: str) -> bool:
        """True when the model has an adapter for `lang`, or having none, the language's letters."""
        if lang not in _LANGUAGES:
            return False
        adapter, needed = _LANGUAGES[lang]
        return adapter in self._adapters if self._adapters else self._alphabet.issuperset(needed)

    def transcribe(self, clips: Sequence[AsrInput], lang: str) -> list[Transcript]:
        """One transcript for each clip, with the times of the words of the clip's own text."""
        if self._adapters:
            self._use_adapter(_LANGUAGES[lang][0])
        cut = [cut_at_pauses(clip.audio, self.sample_rate, _WINDOW_SECONDS) for clip in clips]
        scores = iter(self._scores([part for own in cut for part in own]))
        return [
            self._read(clip, self._join(own, list(islice(scores, len(own)))))
            for clip, own in zip(clips, cut, strict=True)
        ]

    def _use_adapter(self, name: str) -> None:
        if name == self._adapter:
            return
        try:
            self._model.load_adapter(name)
        except OSError as error:
            raise ModelError(f"Cannot load the recogniser's adapter {name}: {error}") from error
        self._model.requires_grad_(False)  # the adapter may bring a new output layer
        self._tokenizer.set_target_lang(name)
        self._adapter = name

    def _scores(self, parts: Sequence[Samples]) -> list[NDArray[np.float32]]:
        """[frames, tokens] log probabilities for each part."""
        parts = [np.pad(part, int(_MARGIN_SECONDS * self.sample_rate)) for part in parts]
        scores = {}
        for batch in _batches([len(part) for part in parts], self._batch_samples):
            inputs = self._features(
                [parts[i] for i in batch],
                sampling_rate=self.sample_rate,
                padding=True,
                return_tensors="pt",
            )
            logits = self._model(**inputs.to(self._model.device)).logits
            for i, padded in zip(batch, logits.log_softmax(-1).cpu().numpy(), strict=True):
                scores[i] = padded[: math.ceil(len(padded) * len(parts[i]) / len(parts[batch[0]]))]
        return [scores[i] for i in range(len(parts))]

    def _join(self, parts: list[Samples], scores: list[NDArray[np.float32]]) -> alignment.Emissions:
        cuts = np.cumsum([0, *map(len, parts)]) / self.sample_rate
        edges = [
            np.linspace(start - _MARGIN_SECONDS, end + _MARGIN_SECONDS, len(own) + 1).clip(
                start, end
            )
            for (start, end), own in zip(pairwise(cuts), scores, strict=True)
        ]
        spans = np.concatenate([np.column_stack([edge[:-1], edge[1:]]) for edge in edges])
        return alignment.Emissions(np.concatenate(scores), spans, self._tokenizer.pad_token_id)

    def _read(self, clip: AsrInput, emissions: alignment.Emissions) -> Transcript:
        delimiter = getattr(self._tokenizer, "word_delimiter_token_id", None)
        silent = set(self._tokenizer.all_special_ids) - {delimiter}
        likeliest = emissions.scores.argmax(axis=1).tolist()
        tokens = [token for token, _ in groupby(likeliest) if token not in silent]
        heard = " ".join(self._tokenizer.decode(tokens, group_tokens=False).split())
        words = [word for word in TAG.sub(" ", clip.text).split() if letters(word)]
        spellings = [
            (word, [token for token in self._spell(word, clip.lang) if token not in silent])
            for word in words
        ]
        timed = alignment.align(emissions, spellings, delimiter)
        return Transcript(heard, timed and alignment.widen(timed, clip.audio, self.sample_rate))

    def _spell(self, word: str, lang: str) -> list[int]:
        """The tokens of `word`, in whichever case the vocabulary has."""
        spoken = " ".join(spoken_words(word, lang))
        cases = (
            self._tokenizer.encode(s, add_special_tokens=False) for s in (spoken, spoken.upper())
        )
        return list(min(cases, key=lambda tokens: tokens.count(self._tokenizer.unk_token_id)))


def _batches(lengths: Sequence[int], budget: float) -> Iterator[list[int]]:
    """Indices into `lengths`, in batches that each start with their longest."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        longest = lengths[batch[0]] if batch else 0
        if batch and (longest * (len(batch) + 1) > budget or longest > _PADDING * lengths[index]):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
