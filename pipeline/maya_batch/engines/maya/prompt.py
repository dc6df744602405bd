"""Lays out the positions that the backbone reads before it speaks."""

import functools
import json
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from tokenizers import Tokenizer

from maya_batch.engines.bounds import Refusal
from maya_batch.engines.maya.voices import LANGS, Speaker
from maya_batch.errors import ModelError

FRAME_POSITION = -1
"""In place of a token id: the next frame of a reference clip."""
END_POSITION = -2
"""In place of a token id: the end of a reference clip."""


@dataclass(frozen=True)
class Prompt:
    """A piece's prompt.

    `prefix`, `body`, then `<|audio|>`, which is fed as the input of the piece's first step.
    """

    speaker: Speaker
    prefix: tuple[int, ...]
    """What the voice's pieces have in common, so that its K/V can be kept."""
    body: list[int]

    @property
    def prefix_key(self) -> Hashable:
        """A key that is equal for prompts whose prefixes have the same K/V."""
        return self.speaker.voice, self.prefix

    @property
    def positions(self) -> int:
        """The whole length, with the closing `<|audio|>`."""
        return len(self.prefix) + len(self.body) + 1


class PromptBuilder:
    """Builds prompts with the release's own tokenizer."""

    def __init__(self, tokenizer_json: str, where: object) -> None:
        try:
            tokenizer: Any = Tokenizer.from_str(tokenizer_json)
            added = json.loads(tokenizer_json)["added_tokens"]
        except Exception as error:  # tokenizers raises no narrower type
            raise ModelError(f"{where}: cannot read this tokenizer ({error}).") from error
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self._added: dict[int, str] = {token["id"]: token["content"] for token in added}
        ids = {content: token for token, content in self._added.items()}
        try:
            self.audio_token = ids["<|audio|>"]
            self._tags = {lang: ids[f"<|lang:{lang}|>"] for lang in LANGS}
        except KeyError as error:
            raise ModelError(f"{where} lacks {error}. Use the release's own tokenizer.") from error
        self._encode_often = functools.lru_cache(maxsize=1024)(self._encode)

    def build(self, speaker: Speaker, text: str, lang: str) -> Prompt:
        """The prompt for `text` in this voice."""
        text = text.strip()
        if not text:
            raise Refusal("the text is empty")
        if lang not in self._tags:
            raise Refusal(f"the language {lang!r} is none of {', '.join(LANGS)}")
        tag = self._tags[lang]
        if speaker.clips:
            cross_lingual = any(clip.lang != lang for clip in speaker.clips)
            return Prompt(speaker, self._clips(speaker), [tag] * cross_lingual + self._encode(text))
        if speaker.voice.mode != "named":
            return Prompt(speaker, (tag,), self._encode(text))
        # Name and text are encoded as one string, so tokens may merge across the join.
        name = speaker.voice.name
        tokens = self._encode(speaker.template.format(name=name, text=text))
        before_text = speaker.template.format(name=name, text="\0").partition("\0")[0]
        lead = self._encode_often(before_text.rstrip())
        shared = 0
        while shared < min(len(lead), len(tokens)) and lead[shared] == tokens[shared]:
            shared += 1
        return Prompt(speaker, (tag, *tokens[:shared]), tokens[shared:])

    def _clips(self, speaker: Speaker) -> tuple[int, ...]:
        ids = [self._tags[speaker.clips[0].lang]]
        for clip in speaker.clips:
            ids += [*self._encode_often(clip.text), self.audio_token]
            ids += [FRAME_POSITION] * len(clip.codes) + [END_POSITION]
        return tuple(ids)

    def _encode(self, text: str) -> list[int]:
        ids = list(self._tokenizer.encode(text, add_special_tokens=False).ids)
        if spelt := self._added.keys() & ids:
            raise Refusal(f"the text spells the control token {self._added[min(spelt)]}")
        return ids
