"""Makes one corpus of several. It only reads them, and its output appears whole or not at all."""

import itertools
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import soxr
from tqdm import tqdm

from maya_batch.corpus.audio import decode, encode_flac
from maya_batch.corpus.card import refresh_card
from maya_batch.corpus.decisions import REDO
from maya_batch.corpus.files import sync, writing_to
from maya_batch.corpus.format_1 import upgraded
from maya_batch.corpus.frozen import digest_of, read_span
from maya_batch.corpus.layout import CorpusLayout
from maya_batch.corpus.parts import Parts, group_parts
from maya_batch.corpus.paths import check_new_folder, loading_notice, public_settings
from maya_batch.corpus.reader import Corpus, Row, open_corpus, read_rows
from maya_batch.corpus.receipts import Ledger, Receipt, staged_file, staging_folder
from maya_batch.corpus.scores import copy_scores
from maya_batch.corpus.shard_file import DamagedShardError
from maya_batch.corpus.staging import staged_folder
from maya_batch.corpus.state import Plan, PlanSpan, State, save_state
from maya_batch.corpus.turns import turn_of, with_turn
from maya_batch.corpus.writer import write_shard, write_skipped
from maya_batch.errors import InputError, MayaBatchError
from maya_batch.wording import counted, listed, printable

T = TypeVar("T")


def merge(
    folders: Sequence[str],
    output: Path,
    sample_rate: int | None,
    warn: Callable[[str], None],
    progress: bool = True,
) -> Corpus:
    """Write the rows of `folders` to `output`.

    The parts of one job give the corpus that one run would have made, which `run` can go on with.
    Anything else gives a join: the corpora one after another, at one sample rate.
    """
    check_new_folder(output)
    _check_output(output)
    jobs = group_parts(map(open_corpus, folders))
    _refuse_doubled_rows(jobs)
    rate = sample_rate or min(job.first.sample_rate for job in jobs)
    version = max(corpus.state.format for job in jobs for corpus in job.corpora)
    is_one_job = len(jobs) == 1 and rate == jobs[0].first.sample_rate and jobs[0].first.state.work
    for warning in filter(None, [*_warnings(jobs, bool(is_one_job)), loading_notice(output)]):
        warn(warning)
    staged = staged_folder(output.resolve(), "merging", lambda: _check_output(output))
    try:
        with writing_to(output), staged as folder:
            layout = CorpusLayout(folder)
            layout.create()
            ledger = Ledger(layout)
            if is_one_job:
                state = _gather(jobs[0], version, layout, ledger, progress)
            else:
                state = _join(jobs, rate, version, layout, ledger, progress)
            save_state(layout, replace(state, format=version))
            refresh_card(layout, ledger)
    except DamagedShardError as error:
        raise InputError(str(error)) from error
    return open_corpus(output)


def _check_output(output: Path) -> None:
    with writing_to(output):
        is_taken = output.exists() and (not output.is_dir() or any(output.iterdir()))
    if is_taken:
        raise InputError(f"{output} already holds something. Give a new or empty folder with -o.")


def _refuse_doubled_rows(jobs: list[Parts]) -> None:
    """A file holds its rows' timings, so two that are the same were copied from one."""
    owners: dict[str, tuple[Parts, Corpus]] = {}
    for job in jobs:
        for corpus in job.corpora:
            for file in corpus.recorded():
                other_job, other = owners.setdefault(file.sha256, (job, corpus))
                if other_job is not job:
                    raise InputError(
                        f"{printable(str(corpus.root / file.name))} is also in "
                        f"{printable(str(other.root))}, so a join would hold its rows twice. "
                        "Leave one folder out."
                    )


def _warnings(jobs: list[Parts], is_one_job: bool) -> Iterator[str]:
    for_good = "" if is_one_job else " No run can add to a join, so it stays unfinished."
    for job in jobs:
        name = printable(str(job.first.root))
        if unmade := job.unmade():
            yield (
                f"{name} lacks {counted(len(unmade), 'shard')} "
                f"that no folder here has made: {listed(map(str, unmade), 10)}.{for_good}"
            )
        marked = sum(len(receipt.ids_with(REDO)) for _, receipt in job.shards())
        if marked and not is_one_job:
            yield (
                f"{name} has {counted(marked, 'row')} marked for a new take, which no run "
                "can make in a join. They stay in rejected/."
            )
        for corpus in job.corpora:
            if corpus.unverifiable_notice:
                yield corpus.unverifiable_notice
            if corpus.strays:
                yield (
                    f"{printable(str(corpus.root))} has no record of "
                    f"{listed(corpus.strays, 5)}, whose rows are left out."
                )


def _copy_plan(job: Parts, layout: CorpusLayout) -> None:
    source = job.first.layout
    try:
        for span in job.first.state.plan.shards:
            read_span(source, span)
    except MayaBatchError as error:
        raise InputError(
            f"The frozen plan in {source.plan} is missing or damaged ({error.__cause__}). Restore "
            "it from a copy, or name another part of the job first."
        ) from error
    for name in {span.file for span in job.first.state.plan.shards}:
        shutil.copyfile(source.plan / name, layout.plan / name)


def _gather(
    job: Parts, version: int, layout: CorpusLayout, ledger: Ledger, progress: bool
) -> State:
    state = job.first.state
    _copy_plan(job, layout)
    for corpus, receipt in _with_bar(list(job.shards()), progress):
        folder, receipt = _stage(corpus, receipt, layout, "", state.sample_rate, version)
        ledger.commit(folder, replace(receipt, span=state.plan.shards[receipt.index]))
    skipped = write_skipped(layout, _skipped_rows(job.first), state.sample_rate, version)
    history = (change for corpus in job.corpora for change in corpus.state.history)
    limits = (corpus.state.curated_max_cer for corpus in job.corpora)
    return replace(
        state,
        curated_max_cer=next((limit for limit in limits if limit is not None), None),
        models=(replace(state.models[0], revisions=job.revisions()),),
        plan=replace(state.plan, skipped=skipped),
        redo_round=max(corpus.state.redo_round for corpus in job.corpora),
        history=tuple(dict.fromkeys(history)),
        proofs=_proofs_of(job.corpora),
    )


def _join(
    jobs: list[Parts], rate: int, version: int, layout: CorpusLayout, ledger: Ledger, progress: bool
) -> State:
    clash = _share_ids(jobs)
    prefixes = [f"{number}-" * clash for number in range(1, len(jobs) + 1)]
    shards = [(p, *shard) for p, job in zip(prefixes, jobs, strict=True) for shard in job.shards()]
    spans = []
    for index, (prefix, corpus, receipt) in enumerate(_with_bar(shards, progress)):
        folder, receipt = _stage(corpus, receipt, layout, prefix, rate, version)
        digest = digest_of(file.sha256 for file in receipt.files.values())
        spans.append(PlanSpan("", 0, 0, receipt.span.rows, receipt.tally.audio_seconds, digest))
        ledger.commit(folder, replace(receipt, index=index, revision=0, span=spans[-1]))
    for job in jobs:  # so that the join counts as unfinished for good
        unmade = (job.first.state.plan.shards[index] for index in job.unmade())
        spans += [replace(span, file="", offset=0, size=0) for span in unmade]
    bad_rows = (row for job in jobs for row in _skipped_rows(job.first))
    plan = Plan(None, tuple(spans), skipped=write_skipped(layout, bad_rows, rate, version))
    return _joined_state([job.first for job in jobs], prefixes, plan, rate)


def _joined_state(corpora: list[Corpus], prefixes: list[str], plan: Plan, rate: int) -> State:
    """The state of a join: the settings that the corpora share, and the rest in its history."""
    shared = {
        key: value
        for key, value in corpora[0].settings.items()
        if all(corpus.settings.get(key) == value for corpus in corpora)
    }
    history = []
    for corpus, prefix in zip(corpora, prefixes, strict=True):
        settings = public_settings(corpus.settings).items()
        facts = [f"{k} {v}" for k, v in settings if k not in shared and v is not None]
        facts += [f"resampled from {corpus.sample_rate} Hz"] * (corpus.sample_rate != rate)
        facts += [f"ids now start with {prefix}"] * bool(prefix)
        joined = ", ".join([f"Joined {corpus.root.resolve().name}", *facts])
        history += [*corpus.state.history, joined]
    models = {repr(model): model for corpus in corpora for model in corpus.state.models}
    cloned = any(corpus.state.cloned for corpus in corpora)
    state = State(rate, tuple(models.values()), shared, plan, None, cloned, history=tuple(history))
    limits = {corpus.state.curated_max_cer for corpus in corpora}
    limit = limits.pop() if len(limits) == 1 else None
    return replace(state, curated_max_cer=limit, proofs=_proofs_of(corpora))


def _proofs_of(corpora: Iterable[Corpus]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(proof for corpus in corpora for proof in corpus.state.proofs))


def _share_ids(jobs: list[Parts]) -> bool:
    """Whether two jobs have a row, or a take of a dialogue, of one name."""
    seen: set[object] = set()
    for job in jobs:
        files = (file for c, r in job.shards() for file in c.files(r.index).values())
        ids: set[object] = set()
        for row in (row for file in files for row in read_rows(file, ["id", "extra"])):
            ids.add(row["id"])
            if turn := turn_of(row["extra"]):
                ids.add((turn.dialogue, turn.take))
        if not seen.isdisjoint(ids):
            return True
        seen |= ids
    return False


def _stage(
    corpus: Corpus, receipt: Receipt, layout: CorpusLayout, prefix: str, rate: int, version: int
) -> tuple[Path, Receipt]:
    """Stage a shard and its scores. It is written again only if ids, rate or format must change."""
    if prefix or rate != corpus.sample_rate or version != corpus.state.format:
        folder = staging_folder(layout.staging)
        stored = itertools.chain(*map(read_rows, corpus.files(receipt.index).values()))
        rows = map(upgraded, stored) if version != corpus.state.format else stored
        staged = write_shard(folder, (_convert(row, prefix, rate) for row in rows), rate, version)
        receipt = replace(
            receipt,
            files=staged.files,
            tally=staged.tally,
            decisions={prefix + row: decision for row, decision in receipt.decisions.items()},
            first_attempts={prefix + row: first for row, first in receipt.first_attempts.items()},
        )
    else:
        folder = _copy_shard(corpus, receipt, layout)
    for kind, original in corpus.files(receipt.index).items():
        copy_scores(corpus, original, layout, receipt.files[kind].sha256)
    return folder, receipt


def _convert(row: Row, prefix: str, rate: int) -> Row:
    row["id"] = prefix + row["id"]
    if prefix and (turn := turn_of(row["extra"])):
        row["extra"] = with_turn(row["extra"], turn._replace(dialogue=prefix + turn.dialogue))
    if not row["audio"]:
        return row
    row["audio"]["path"] = prefix + row["audio"]["path"]
    samples, old_rate = decode(row["audio"]["bytes"])
    if old_rate != rate:
        samples = soxr.resample(samples, old_rate, rate)
        samples /= max(1.0, float(abs(samples).max(initial=0)))  # resampling can overshoot
        row["audio"]["bytes"] = encode_flac(samples, rate)
        row["duration_seconds"] = len(samples) / rate
        for timed in (*row["pieces"], *(row["words"] or ())):
            timed["end_seconds"] = min(timed["end_seconds"], row["duration_seconds"])
    return row


def _copy_shard(corpus: Corpus, receipt: Receipt, layout: CorpusLayout) -> Path:
    folder = staging_folder(layout.staging)
    for kind, file in corpus.files(receipt.index).items():
        with file.open() as original, staged_file(folder, kind).open("wb") as copy:
            shutil.copyfileobj(original, copy)
        sync(staged_file(folder, kind))
        file.open().close()  # raises if it was written to meanwhile
    return folder


def _skipped_rows(corpus: Corpus) -> Iterator[Row]:
    if corpus.skipped:
        yield from map(upgraded, read_rows(corpus.skipped))


def _with_bar(shards: list[T], progress: bool) -> Iterable[T]:
    shown: Iterable[T] = tqdm(shards, unit="shard", disable=None if progress else True, leave=False)
    return shown
