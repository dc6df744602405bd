"""The seam between the pipeline and a speech model: pieces of text go in, speech comes out."""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from maya_batch.errors import InputError
from maya_batch.wording import listed, quoted

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

NATURAL_STOPS = frozenset({"aeos_argmax", "aeos_tau", "aeos_hazard", "end"})
"""The model chose to stop. `end` is for models with a single way of doing so."""

CUT_STOPS = frozenset({"cap", "cap_guard", "loop_backstop"})
"""The engine cut the piece short, so its audio may not match its text.

The other reasons are `max_frames` (the user's own limit), `unknown` (the model does not say) and
`refused` (the piece cannot be spoken at all; `Speech.problem` says why).
"""

COMMON_CLONE_MODES = ("icl_spk", "icl", "spk")
"""Names that families share: `icl` continues a transcribed clip; `spk` takes a speaker vector."""


@dataclass(frozen=True)
class Reference:
    """A clip to clone a voice from, identified by its content."""

    path: str
    sha256: str
    text: str | None = None
    lang: str | None = None
    data: bytes | None = field(default=None, compare=False, repr=False)
    """The file's bytes, for a worker that cannot see `path`."""

    def read(self) -> bytes:
        """The clip's bytes, checked against the digest that the job was planned with."""
        try:
            data = Path(self.path).read_bytes() if self.data is None else self.data
        except OSError as error:
            raise InputError(f"{self.path}: cannot read this reference clip: {error}") from error
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise InputError(f"{self.path}: this reference clip has changed. Put the old one back.")
        return data


@dataclass(frozen=True)
class Voice:
    """One of the model's own voices, or a clone when it has a `reference`."""

    name: str
    langs: tuple[str, ...] = ()
    """Languages that the voice was trained on; `auto` draws on these."""
    gender: str | None = None
    mode: str = "named"
    """`plain`, `named`, or for a clone, one of its model's `clone_modes`."""
    reference: Reference | None = None
    instruction: str | None = None
    """A description of the voice, for models that take one."""


@dataclass(frozen=True)
class Sampling:
    """How codes are drawn. `None` leaves a value to the model's own default."""

    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    repetition_penalty: float | None = None
    depth_temperature: float | None = None
    depth_top_k: int | None = None
    guidance: float | None = None


@dataclass(frozen=True)
class Piece:
    """One request to an engine. Its random draws depend on `seed` and nothing else."""

    text: str
    lang: str
    voice: Voice
    seed: int
    sampling: Sampling = field(default_factory=Sampling)
    max_frames: int | None = None
    row: int = 0
    """With `index` and `attempt`: the caller's label for the piece, which engines ignore."""
    index: int = 0
    attempt: int = 0


@dataclass(frozen=True)
class Word:
    """A word and when it is said, from the start of its audio."""

    word: str
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True, eq=False)
class Speech:
    """What an engine made of a piece."""

    piece: Piece
    audio: NDArray[np.float32]
    """Mono, at the engine's sample rate, not yet clipped. Empty when refused."""
    frames: int
    stop_reason: str
    started: float
    """`time.monotonic()` when the piece was admitted."""
    finished: float
    """`time.monotonic()` at its last frame."""
    codes: NDArray[np.int16] | None = None
    """[frames, codebooks], from engines that have a codec."""
    words: tuple[Word, ...] | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Component:
    """Weights that a model needs only for some clones, and that other jobs need not download."""

    name: str
    """Its key in `Setup.revisions`."""
    clone_modes: tuple[str, ...]
    """The modes that need it."""


@dataclass(frozen=True)
class ModelInfo:
    """What planning needs to know of a model, available without its weights."""

    name: str
    licence: str
    """One line naming the licence of each part, printed at the start and kept in the card."""
    voices: tuple[Voice, ...]
    langs: tuple[str, ...]
    """Empty when they are not known, so that any language may be tried."""
    sample_rate: int
    """For estimates. `Setup.sample_rate` is the one read from the model's files."""
    clone_modes: tuple[str, ...] = ()
    """Modes in which it can clone a reference clip, the default first."""
    open_voices: bool = False
    """True when `voices` is not the whole list, so that only the engine can judge a name."""
    takes_instruction: bool = False
    """Whether it obeys `Voice.instruction`."""
    sampling: tuple[str, ...] = ()
    """The fields of `Sampling` that it obeys. Setting another is an error, never ignored."""
    reserved: tuple[str, ...] = ()
    """Strings that its tokenizer is known to read as control tokens."""
    precisions: tuple[str, ...] = ("bf16", "8bit", "fp32")
    """What `--precision` may be, in lower case. Empty for a model that runs only as stored."""
    transcript_modes: tuple[str, ...] | None = None
    """The clone modes that need the clip's transcript. None for those with `icl` in their name."""
    guidance_modes: tuple[str, ...] = ()
    """The modes of the voices on which guidance has an effect. Empty when it has one on all."""
    components: tuple[Component, ...] = ()
    escape_text: Callable[[str], str] | None = None
    """Removes the model's own prompt syntax from a text, also with `--no-normalize`.

    Planning sends it to other processes, so it must be a function at the top of a module.
    """
    respell: Callable[[str, str], str] | None = None
    """From a piece's spoken text and language, what the model says best. It reaches no label.

    It is left out with `--no-normalize`. Like `escape_text`, it must be at the top of a module.
    """
    voices_keep_to_langs: bool = False
    """Whether a voice can speak only the `langs` that it has."""

    def needs_transcript(self, mode: str) -> bool:
        """Whether a clone in `mode` needs its clip's transcript and language."""
        return "icl" in mode if self.transcript_modes is None else mode in self.transcript_modes

    def check_precision(self, precision: str | None, setting: str = "--precision") -> None:
        """Raise `InputError` for a precision that the model does not offer."""
        if precision is None or precision in self.precisions:
            return
        if not self.precisions:
            raise InputError(f"{setting} has no effect on {self.name}: leave it out.")
        raise InputError(
            f"{setting} must be one of {listed(self.precisions)} for {self.name}, "
            f"not {quoted(precision)}."
        )


@dataclass(frozen=True)
class EngineOptions:
    """The settings that an engine is loaded with. `None` asks for the device's default."""

    model: str
    codec: str | None = None
    speaker_encoder: str | None = None
    precision: str | None = None
    batch_size: int | None = None
    memory_gb: float | None = None
    prefix_cache: bool = True
    spare_gb: float = 0.0
    """Device memory to leave for another model, such as a recogniser."""
    components: tuple[str, ...] = ()
    """Weights that the job needs, by name. `prepare` fetches a `Component` only if it is here."""


@dataclass(frozen=True)
class Setup:
    """How a model will run on this machine, worked out without loading it."""

    revisions: Mapping[str, str]
    """A commit or content digest for "model", "codec" and so on; equal on every machine."""
    device: str
    precision: str
    batch_size: int
    shard_seconds: float
    """Seconds of speech that make a good shard here: minutes of work, with the batch kept full."""
    sample_rate: int
    frame_seconds: float
    batch_invariant: bool = False
    """Whether a piece's audio here is the same in any company, order and batch size.

    Shards then share one running batch, and the engine takes pieces from the front of its queue.
    That may start with few pieces, and grow at either end during any `tick`. `prepare` must say so.
    """
    engine_version: int = 1
    """Raised whenever the engine's arithmetic changes, so that a piece may get another take."""
    notices: tuple[str, ...] = field(default=(), compare=False)
    """What it chose for this device in place of the usual. Each is said, and kept in the card."""
    usable_gb: float | None = field(default=None, compare=False)
    """The memory that it may take of the device, if it plans that."""
    lower_memory_gb: float | None = field(default=None, compare=False)
    """The `--memory-gb` to advise, with half the batch, if the device runs out."""


Tick = Callable[[float], None]
"""Told the seconds of speech made since the last call. It may raise, to abandon the work."""


class Engine(Protocol):
    """A loaded model. Use it from the thread that loaded it."""

    setup: Setup

    def speak(self, queue: deque[Piece], tick: Tick) -> Iterator[Speech]:
        """Yield one `Speech` for each piece taken from `queue`, in any order.

        The caller may append to `queue` between yields; those pieces join the running batch. The
        iterator ends when the queue is empty and nothing is in flight. Each call starts from an
        empty batch, and the same pieces queued at the same yields give the same audio in the same
        order. `tick` is called at every step, so its silence means a stall.
        """

    def figures(self) -> dict[str, float]:
        """Running totals since loading, such as `prefix_hits`. Differences of them add up."""


class Finding(NamedTuple):
    """One line of `doctor`'s report. `passed` is None for a plain fact."""

    subject: str
    detail: str
    passed: bool | None = None


class FatalFinding(Finding):
    """A failure so far off that the speech would be of no use. A run only warns of others."""


class IncompleteFinding(Finding):
    """A check that should have been made and could not be. The next run tries it again."""


class Family(Protocol):
    """A module that offers one kind of model. Importing it loads no heavy library.

    It may also have these functions:

    - `is_downloaded(model) -> bool`, so that `doctor` fetches large weights only on request.
    - `check_fit(options) -> Iterable[str]`, which fetches no weights. It raises
      `DeviceMemoryError` if they would not fit, and otherwise gives what will be `Setup.notices`.
    - `device_test(options)` and `self_test(options)`, which yield `doctor`'s findings: the first
      with no download, the second on the weights.
    - `needs_proof(model) -> bool`, so that a run makes those two tests before its first job.
    """

    def describe(self, model: str) -> ModelInfo:
        """Voices, languages and licence. Downloads no weights."""

    def prepare(self, options: EngineOptions) -> Setup:
        """Fetch the model's files and settle the defaults for this device."""

    def load(self, options: EngineOptions) -> Engine:
        """Load the model."""
