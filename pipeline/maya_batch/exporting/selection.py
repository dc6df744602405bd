"""What an export will hold, worked out from the corpus's small columns before any audio is read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from maya_batch.corpus.reader import Corpus
from maya_batch.corpus.scores import scored_shard
from maya_batch.errors import InputError, MayaBatchError
from maya_batch.exporting import clip, filters, splits
from maya_batch.exporting.clip import Clip
from maya_batch.exporting.dialogue import Dialogue, turns_of
from maya_batch.exporting.gathering import gathered
from maya_batch.exporting.labels import labelled
from maya_batch.exporting.options import ExportOptions
from maya_batch.wording import counted, listed, printable


class Selection:
    """The clips of a corpus that pass the filters which need no audio."""

    def __init__(self, corpus: Corpus, options: ExportOptions) -> None:
        self.corpus = corpus
        self._shards = corpus.shards()
        present = set(self._shards)
        self.missing = [shard.path.name for shard in corpus.recorded() if shard not in present]
        """The shards that were away at the start. They stay out even if they are put back."""
        self._options = _spelled(corpus, options)
        self._splitter = splits.Splitter(options.splits, corpus.rows(splits.COLUMNS))
        self.left_out = Counter(dict.fromkeys(filters.filters_in_force(options), 0))
        self.first_left_out: dict[str, str] = {}
        """For each filter, the id of the first row or dialogue that it refused."""
        self.dialogues_left_out: Counter[str] = Counter()
        self.size = self.dialogues = 0
        self.voices: dict[str, set[str]] = defaultdict(set)
        """The models that have a voice of each name."""
        self.unchecked_by_lang: Counter[str] = Counter()
        for clips in self._clips(clip.COLUMNS):
            for each in clips:
                self._count(each)
        self._refuse_unjudged()

    def with_audio(self) -> Iterator[list[Clip | Dialogue]]:
        """The chosen clips, those of one row or dialogue together, in the corpus's order."""
        seen = 0
        for clips in self._clips([*clip.COLUMNS, "audio"]):
            chosen = [each for each in clips if not filters.refusal(each, self._options)]
            seen += len(chosen)
            if chosen:
                yield chosen
        if seen != self.size:
            raise MayaBatchError(
                f"{printable(str(self.corpus.root))} was scored while it was being exported, "
                "so nothing was written. Run the command again."
            )

    def describe_unchecked(self) -> str:
        """`3 clips (hi 2, ta 1)`."""
        langs = listed(f"{lang} {n:,}" for lang, n in self.unchecked_by_lang.most_common())
        return f"{counted(self.unchecked_by_lang.total(), 'clip')} ({langs})"

    def _clips(self, columns: Sequence[str]) -> Iterator[Sequence[Clip | Dialogue]]:
        """The clips of each row, or of each take of a dialogue, before any filter."""
        rows = (row for shard in self._shards for row in scored_shard(self.corpus, shard, columns))
        for found in gathered(rows) if self._options.joins_turns else rows:
            if isinstance(found, list):
                marks, turns = zip(*found, strict=True)
                by_speed = zip(*map(self._clips_of, turns), strict=True)
                yield [Dialogue(marks, at_one_speed) for at_one_speed in by_speed]
            else:
                yield self._clips_of(found)

    def _clips_of(self, row: clip.Row) -> list[Clip]:
        clips = clip.clips_of(row, self._splitter.split_of(row), self._options)
        case = self._options.labels
        return [labelled(each, case) for each in clips] if case else clips

    def _count(self, each: Clip | Dialogue) -> None:
        is_dialogue = isinstance(each, Dialogue)
        if refusal := filters.refusal(each, self._options):
            self.left_out[refusal] += 1
            self.dialogues_left_out[refusal] += is_dialogue
            self.first_left_out.setdefault(refusal, each.id)
            return
        self.size += 1
        self.dialogues += is_dialogue
        for turn in turns_of(each):
            self.voices[turn.row["voice"]].add(turn.row["model"])
            if turn.cer is None and self._options.max_cer is not None:
                self.unchecked_by_lang[turn.row["lang"]] += 1

    def _refuse_unjudged(self) -> None:
        if self.unchecked_by_lang and self._options.unchecked is None:
            raise InputError(
                f"--max-cer cannot judge {self.describe_unchecked()} that no recogniser has "
                "checked. Run `maya-batch score` first, or add --unchecked keep or "
                "--unchecked drop."
            )


def _spelled(corpus: Corpus, options: ExportOptions) -> ExportOptions:
    if not (options.lang or options.voice):
        return options
    pairs = {(row["lang"], row["voice"]) for row in corpus.rows(["lang", "voice"])}
    return filters.in_corpus_spelling(
        options, langs={lang for lang, _ in pairs}, voices={voice for _, voice in pairs}
    )
