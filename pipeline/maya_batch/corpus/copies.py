"""Reads a copy that has only the card and parquet files. The card stands in for the receipts."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from maya_batch.corpus.card_reader import CardFacts, read_card
from maya_batch.corpus.decisions import Decision, decision_shown_by
from maya_batch.corpus.frozen import digest_of
from maya_batch.corpus.layout import KEPT, KINDS, REJECTED, SKIPPED_FILE, CorpusLayout, shard_index
from maya_batch.corpus.receipts import Receipt
from maya_batch.corpus.shard_file import DamagedShardError, ShardFile, describe_file, read_rows
from maya_batch.corpus.state import FileRecord, Plan, PlanSpan, State, check_format
from maya_batch.corpus.tally import COUNTED_COLUMNS, Tally, uncounted
from maya_batch.errors import InputError, MayaBatchError
from maya_batch.wording import counted, printable

COPY_ADVICE = "Copy or download it again, together with README.md."


def is_copy(layout: CorpusLayout) -> bool:
    """Whether the folder has a card and has never had a state."""
    return layout.card.is_file() and not (layout.state.exists() or layout.receipts.exists())


def read_copy(layout: CorpusLayout) -> tuple[State, dict[int, Receipt]]:
    """The state and the receipts that a copy's card implies. No run can add to it."""
    card = read_card(layout.card)
    if card is None:
        raise InputError(
            f"{printable(str(layout.root))} is not a corpus: it has no .state/corpus.json, and its "
            "README.md is not a card that maya-batch wrote. Give the folder that `maya-batch run` "
            "wrote, or a copy of its README.md and parquet files."
        )
    check_format(layout, card.format)
    listed = _unlisted_files(layout, card) if card.files is None else card.files
    # Rejected rows are often left out of a copy, which is no loss to it.
    files = {
        name: stored
        for name, stored in listed.items()
        if name.startswith(KEPT) or (layout.root / name).exists()
    }
    skipped = files.pop(SKIPPED_FILE, None)
    by_shard: dict[int, dict[str, FileRecord]] = defaultdict(dict)
    tallies: dict[int, list[Tally]] = defaultdict(list)
    decisions: dict[int, dict[str, Decision]] = defaultdict(dict)
    for name, stored in files.items():
        index, kind = shard_index(name), name.partition("/")[0]
        by_shard[index][kind] = stored
        tally, decided = _count(kind, ShardFile(name, layout.root / name, stored))
        tallies[index].append(tally)
        decisions[index] |= decided

    # The card counts the shards that were not made, and does not name them.
    indices = range(max(card.shards, max(by_shard, default=-1) + 1))
    unmade = set(sorted(indices, key=lambda index: index not in by_shard)[card.shards_made :])
    receipts, spans = {}, []
    for index in indices:
        tally, own = Tally.total(tallies[index]), by_shard.get(index, {})
        digest = digest_of(
            [card.plan, str(index)] if card.plan else (f.sha256 for f in own.values())
        )
        span = PlanSpan("", 0, 0, tally.rows + tally.rejected, tally.audio_seconds, digest)
        if index in unmade:  # any files are of rows that the plan has since changed
            spans.append(replace(span, expected_seconds=0.0, digest="" if own else digest))
        else:
            spans.append(span)
        if own or index not in unmade:
            receipts[index] = Receipt(
                index, 0, span, own, tally, decisions=decisions[index], engine_version=None
            )
    state = State(
        card.sample_rate,
        card.models,
        card.settings,
        Plan(None, tuple(spans), skipped=skipped),
        work=None,
        cloned=card.cloned,
        history=card.history,
        format=card.format,
        proofs=card.proofs,
    )
    return state, receipts


def unverifiable_notice(layout: CorpusLayout) -> str | None:
    """A warning for a copy whose card cannot vouch for its files."""
    card = read_card(layout.card)
    if card is None or card.files is not None or _has_every_kind(layout, card):
        return None
    return (
        f"The files in {printable(str(layout.root))} cannot be checked for damage: its older card "
        "has one digest, of data/ and rejected/ together. Copy rejected/ too."
    )


def _has_every_kind(layout: CorpusLayout, card: CardFacts) -> bool:
    return not card.has_rejects or any((layout.root / REJECTED).glob("*.parquet"))


def _count(kind: str, shard: ShardFile) -> tuple[Tally, dict[str, Decision]]:
    """What a file holds, and the decisions that its rows tell of."""
    with suppress(DamagedShardError):
        tally, decisions = Tally(), {}
        for row in read_rows(shard, ["id", *COUNTED_COLUMNS]):
            tally.count(row)
            if decision := decision_shown_by(row):
                decisions[row["id"]] = decision
        return tally, decisions
    return uncounted(kind, shard.rows), {}


def _unlisted_files(layout: CorpusLayout, card: CardFacts) -> dict[str, FileRecord]:
    """The files that are here, checked against a card that has only one digest of them all."""
    names = [
        f"{kind}/{path.name}"
        for kind in KINDS
        for path in sorted((layout.root / kind).glob("train-[0-9]*[0-9].parquet"))
        if path.stem.removeprefix("train-").isdecimal()
    ]
    names += [SKIPPED_FILE] * (layout.root / SKIPPED_FILE).exists()
    shards = [describe_file(name, layout.root / name, COPY_ADVICE) for name in names]
    kept = [shard for shard in shards if shard.name.startswith(KEPT)]
    ids = [row["id"] for shard in kept for row in read_rows(shard, ["id"])]
    digest_applies = _has_every_kind(layout, card)
    if len(set(ids)) != card.rows or len(ids) != card.rows:
        problem = f"it counts {counted(card.rows, 'kept row')}, and they hold {len(set(ids)):,}"
    elif digest_applies and digest_of(shard.sha256 for shard in shards) != card.digest:
        problem = "one of them is damaged or missing, and this older card cannot say which"
    else:
        return {shard.name: shard.record for shard in shards}
    raise MayaBatchError(
        f"The parquet files in {printable(str(layout.root))} are not those that its README.md "
        f"describes: {problem}. Copy or download them again."
    )
