"""A plan in words, the same for `plan` and `run`."""

from collections.abc import Mapping

from maya_batch.manifest.record import place, unit
from maya_batch.planning.summary import RowTotals, Summary, WarningRows
from maya_batch.wording import counted, format_bytes, format_duration, printable, quoted

_TALLIES_SHOWN = 30
_UNSPOKEN_SHOWN = 40
_PREVIEW_CHARS = 200


def format_findings(summary: Summary) -> str:
    """Every warning, then every problem with its file, line, cause and fix. Empty if none."""
    lines = [_warning(summary.source, text, warning) for text, warning in summary.warnings.items()]
    if summary.unspoken:
        lines.append(_unspoken(summary))
    for row in summary.problems:
        named = "" if row.id is None else f" (id {quoted(row.id)})"
        lines.append(f"{place(summary.source, row.line, row.file)}{named}: {row.problem}")
    if unlisted := summary.bad_rows - len(summary.problems):
        lines.append(f"... and {counted(unlisted, 'more bad row')}.")
    return "\n".join(lines)


def format_totals(summary: Summary) -> str:
    """Rows, pieces, hours, disk space and run time, then rows and hours by language and voice."""
    totals = (
        f"{counted(summary.rows, 'row')} in {counted(summary.pieces, 'piece')}: "
        f"about {_duration(summary)} of speech, {format_bytes(summary.disk_bytes)} on disk."
    )
    if not summary.rows:
        return totals
    return f"{totals}\n{_run_time(summary)}\n\n{_table(summary)}"


def format_preview(summary: Summary) -> str:
    """The first rows as they will be spoken, so that a misread source shows at once."""
    lines = ["The first rows:"] if summary.preview else []
    for script in summary.preview:
        lines.append(printable(f"{script.id[:60]} ({script.lang}, {script.voice.name[:40]})"))
        forms = {script.model_text: "model"} | {script.text: "typed", script.spoken_text: "spoken"}
        for text in dict.fromkeys((script.text, script.spoken_text, script.model_text)):
            shown = printable(" ".join(text[:_PREVIEW_CHARS].split()))
            lines.append(f"  {forms[text]:<6}  {shown}{'…' * (len(text) > _PREVIEW_CHARS)}")
    return "\n".join(lines)


def _unspoken(summary: Summary) -> str:
    commonest = summary.unspoken.most_common(_UNSPOKEN_SHOWN)
    counts = [f"{printable(written[:20])} ({count:,})" for written, count in commonest]
    more = len(summary.unspoken) - len(commonest)
    return (
        f"Left unspoken: {', '.join(counts)}{f' and {more:,} more' if more else ''}. "
        "A --lexicon can give them words."
    )


def _warning(source: str, text: str, warning: WarningRows) -> str:
    if not warning.count:
        return f"Warning: {place(source)}: {text}"
    file = warning.files[0]
    lines = [line for line, own in zip(warning.lines, warning.files, strict=True) if own == file]
    where = f"{unit(source)}{'s' * (warning.count > 1)} {', '.join(map(str, dict.fromkeys(lines)))}"
    if more := warning.count - len(lines):
        where += f" and {more:,} more"
    return f"Warning: {place(source, file=file)}, {where}: {text}"


def _run_time(summary: Summary) -> str:
    if summary.speed is None or summary.run_seconds is None:
        return "Run time: unknown until this model has run here. Try a run with --limit."
    speed = summary.speed
    return (
        f"Run time: about {format_duration(summary.run_seconds)}, at the "
        f"{speed.audio_seconds_per_second:,.1f} audio-s/s last measured here "
        f"({printable(speed.model)} on {speed.device}, a batch of {speed.batch_size:,}, "
        f"{format_duration(speed.audio_seconds)} of speech)."
    )


def _table(summary: Summary) -> str:
    """Each language's totals, and under them those of its voices."""
    rows: list[tuple[str, str, RowTotals]] = []
    for lang, total in _ranked(summary.by_lang):
        pairs = summary.by_lang_and_voice.items()
        voices = {voice: tally for (own, voice), tally in pairs if own == lang}
        rows += [(lang, "", total), *(("", voice, tally) for voice, tally in _ranked(voices))]
    first = max(len("Language"), *(len(lang) for lang, _, _ in rows))
    second = max(len("Voice"), *(len(voice) for _, voice, _ in rows))
    heading = f"{'Language':<{first}} {'Voice':<{second}} {'Rows':>10} {'Hours':>10}"
    lines = [
        f"{lang:<{first}} {voice:<{second}} {tally.rows:>10,} {tally.hours:>10,.3f}"
        for lang, voice, tally in rows
    ]
    return "\n".join([heading, *lines])


def _ranked(tallies: Mapping[str, RowTotals]) -> list[tuple[str, RowTotals]]:
    """Those with the most rows, and then the rest as one."""
    ranked = sorted(tallies, key=lambda name: (-tallies[name].rows, name))
    rows = [(printable(name[:40]), tallies[name]) for name in ranked[:_TALLIES_SHOWN]]
    if rest := [tallies[name] for name in ranked[_TALLIES_SHOWN:]]:
        total = RowTotals(sum(tally.rows for tally in rest), sum(tally.seconds for tally in rest))
        rows.append((f"{len(rest):,} more", total))
    return rows


def _duration(tally: RowTotals) -> str:
    if tally.hours >= 1:
        return f"{tally.hours:,.1f} hours"
    return f"{tally.hours:.3f} hours ({tally.seconds / 60:.1f} minutes)"
