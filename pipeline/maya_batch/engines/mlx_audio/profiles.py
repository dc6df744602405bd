"""What is known of an mlx-audio model beyond the signature of its `generate`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Profile:
    """The licence, languages and limits of a kind of mlx-audio model."""

    licence: str
    langs: tuple[str, ...]
    """Empty where they are not known."""
    clone_modes: tuple[str, ...]
    reserved: tuple[str, ...]
    tokens_per_frame: int
    """Turns a cap in 80 ms frames into `max_tokens`."""
    stop_reason: str
    """For audio that is under its cap."""


BREEZE = Profile(
    licence=(
        "Breeze TTS 2: BreezeBlue Research and Non-Commercial License, which covers the audio "
        "that it makes: NO COMMERCIAL USE of this corpus"
    ),
    langs=("en", "zh"),
    clone_modes=("icl",),
    reserved=("<ins_bos>", "<ins_eos>", "<bos>", "<eos>", *(f"[S{n}]" for n in range(10))),
    tokens_per_frame=1,
    stop_reason="end",
)
OTHER = Profile(
    licence=(
        "See this model's own licence before using the corpus: some, such as Breeze TTS 2 and "
        "models derived from it, forbid commercial use of their audio"
    ),
    langs=(),
    clone_modes=("icl", "spk"),
    reserved=(),
    # Each model counts tokens in its own unit. 100 a second is above the usual codecs' rates, so
    # that `max_tokens` stops a runaway without cutting speech that the cap would have kept.
    tokens_per_frame=8,
    stop_reason="unknown",
)


def profile_for(name: str) -> Profile:
    """The profile for a `model_type` or a hub id."""
    return BREEZE if "breeze" in name.lower() else OTHER
