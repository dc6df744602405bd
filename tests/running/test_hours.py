import json
import random
from collections import Counter

import pytest

import maya_batch
from maya_batch import running
from maya_batch.errors import InputError
from maya_batch.planning import estimate
from maya_batch.resume import standing
from maya_batch.resume.source import Source
from maya_batch.running import coordinator
from tests.support.planning import cli, planned, write_jsonl
from tests.support.runs import by_id, invoke, make, sentence, sounds

TONE = "tone:test@8000"
TEXTS = {"hi": "यह नदी बहुत दूर तक जाती है", "ta": "இந்த ஆறு வெகு தூரம் செல்கிறது"}


def write(path, **rows_by_lang):
    rows = [
        {"id": f"{lang}{n}", "lang": lang, "text": f"{TEXTS.get(lang, '')} {sentence(n)}".strip()}
        for lang, count in rows_by_lang.items()
        for n in range(count)
    ]
    return write_jsonl(path, rows)


def reach(manifest, out, hours, **flags):
    return make(manifest, out, model=TONE, hours=hours, **{"shard_size": 20, **flags})


def kept_hours(out):
    hours = Counter()
    for row in by_id(out).values():
        hours[row["lang"]] += row["duration_seconds"] / 3600
    return hours


@pytest.mark.parametrize("error", [0.55, 1, 1.9])
def test_each_target_is_reached_in_kept_speech_however_wrong_the_estimates(
    tmp_path, out, monkeypatch, error
):
    expected = estimate.expected_frames
    monkeypatch.setattr(estimate, "expected_frames", lambda *text: expected(*text) * error)
    reach(write(tmp_path / "m.jsonl", hi=200, ta=30, en=5), out, "hi:0.06,Tamil:0.06")
    assert kept_hours(out) == pytest.approx({"hi": 0.06, "ta": 0.06}, rel=0.05)
    rows = by_id(out)
    assert not any(name.startswith("hi") and "take" in name for name in rows)
    assert all(f"ta{n}" in rows for n in range(30))
    second = [name for name in rows if name.endswith("-take2")]
    assert second and all(rows[n]["voice"] != rows[n[:-6]]["voice"] for n in second)


def test_rejected_rows_are_made_up_for(tmp_path, out):
    texts = [sentence(n) + " It is SILENT." * (n % 4 == 0) for n in range(200)]
    manifest = write_jsonl(tmp_path / "m.jsonl", [{"text": t, "lang": "en"} for t in texts])
    assert reach(manifest, out, 0.04, retries=0).rejected
    assert kept_hours(out)["en"] == pytest.approx(0.04, rel=0.05)


@pytest.mark.parametrize("step", [1, 2, 10])
def test_what_a_review_drops_is_made_up_for_and_no_more(tmp_path, out, step):
    manifest = write(tmp_path / "m.jsonl", en=200)
    reach(manifest, out, 0.04)
    maya_batch.curate(out, drop=list(by_id(out))[::step], progress=False)
    result = reach(manifest, out, 0.04)
    assert kept_hours(out)["en"] == pytest.approx(0.04, rel=0.05)
    assert result.hours_reached == pytest.approx({"*": kept_hours(out)["en"] / 0.04})


def test_only_whole_dialogues_count(tmp_path, out):
    def turns(n):
        texts = [sentence(n), sentence(n + 1) + " It is SILENT." * (n % 3 == 0)]
        return [{"speaker": who, "text": text} for who, text in zip("AB", texts, strict=True)]

    rows = [{"id": f"d{n}", "turns": turns(n)} for n in range(90)]
    reach(write_jsonl(tmp_path / "m.jsonl", rows), out, 0.06, retries=0, circuit_breaker=False)
    whole = [row for name, row in by_id(out).items() if int(name[1:].split("-")[0]) % 3]
    assert sum(row["duration_seconds"] for row in whole) == pytest.approx(216, rel=0.05)


def test_a_dialogue_in_two_languages_needs_one_total(tmp_path):
    turns = [{"speaker": "A", "text": sentence(1)}, {"speaker": "B", "text": TEXTS["hi"]}]
    manifest = write_jsonl(tmp_path / "m.jsonl", [{"turns": turns}, {"text": sentence(2)}])
    assert "mixes en, hi" in planned(manifest, hours="en:0.001")[1][0].problem
    assert not planned(manifest, hours=0.01)[1]


def test_a_trial_with_limit_repeats_no_text(tmp_path, out):
    manifest = write(tmp_path / "m.jsonl", en=100, hi=50)
    assert reach(manifest, out, "en:100,hi:100", limit=5).rows == 5
    reach(manifest, out, "en:0.03,hi:0.03")
    assert kept_hours(out) == pytest.approx({"en": 0.03, "hi": 0.03}, rel=0.05)
    assert not any("take" in name for name in by_id(out))


def test_between_rounds_a_corpus_is_running_or_unfinished(tmp_path, out, monkeypatch):
    manifest, seen = write(tmp_path / "m.jsonl", en=100), []
    open_job = running.open_job

    def stop_before_a_top_up(*arguments):
        if arguments[-1]:
            seen.append(maya_batch.status(out).state)
            raise KeyboardInterrupt
        return open_job(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(running, "open_job", stop_before_a_top_up)
        reach(manifest, out, 0.04)
    status = maya_batch.status(out)
    assert (seen, status.state) == (["running"], "unfinished")
    assert status.progress == pytest.approx(status.audio_seconds / 144)
    exported = maya_batch.export(out, format="nemo", output=tmp_path / "part", progress=False)
    assert "yet to reach the --hours" in exported.warnings[0]
    assert "yet to reach the --hours" in (out / "README.md").read_text()
    reach(manifest, out, 0.04)
    assert maya_batch.status(out).state == "finished"
    assert "yet to reach" not in (out / "README.md").read_text()


def test_a_run_that_another_overtakes_removes_none_of_its_rows(tmp_path, out, monkeypatch):
    manifest, read, finished = write(tmp_path / "m.jsonl", en=100), Source.read, {}

    def let_another_run_finish(source):
        spool = read(source)
        if by_id(out) and not finished:
            monkeypatch.undo()
            reach(manifest, out, 0.04)
            finished.update(sounds(out))
        return spool

    monkeypatch.setattr(Source, "read", let_another_run_finish)
    reach(manifest, out, 0.04, redo_changed=True)
    assert sounds(out) == finished


def test_a_resume_that_adds_no_rows_does_not_read_the_whole_plan(manifest, out, monkeypatch):
    rows = reach(manifest, out, 0.02).rows
    monkeypatch.setattr(standing, "read_span", lambda *_: pytest.fail("the plan was read"))
    assert reach(manifest, out, 0.02).rows == rows


def test_hours_cannot_be_forgotten_or_follow_takes(manifest, out, tmp_path):
    reach(manifest, out, "en:0.004")
    with pytest.raises(InputError, match=r"was made with --hours en:0\.004\. "):
        make(manifest, out, model=TONE, shard_size=20)
    make(manifest, tmp_path / "takes", model=TONE, takes=2)
    with pytest.raises(InputError, match="was made with --takes"):
        reach(manifest, tmp_path / "takes", 0.1)


def test_a_new_language_may_bring_its_pool_but_a_made_row_keeps_its_voice(tmp_path, out):
    make(write(tmp_path / "m.jsonl", en=2), out, voice_by_lang={"en": "low"})
    manifest = write(tmp_path / "m.jsonl", en=2, hi=2)
    assert make(manifest, out, voice_by_lang={"en": "low", "hi": "high"}).made.rows == 2
    with pytest.raises(InputError, match=r"2 rows changed: en0, en1 \(voice\)"):
        make(manifest, out, voice_by_lang={"en": "high", "hi": "high"})


def test_raising_a_target_only_adds_rows_and_lowering_it_removes_none(tmp_path, out):
    manifest = write(tmp_path / "m.jsonl", en=40, hi=20)
    first = reach(manifest, out, 0.03)
    assert first.made.rows == first.rows
    before = sounds(out)
    assert not reach(manifest, out, 0.03).made.rows
    second = reach(manifest, out, 0.1)
    assert kept_hours(out).total() == pytest.approx(0.1, rel=0.05)
    after = sounds(out)
    assert before.items() < after.items() and second.made.rows == len(after) - len(before)
    lowered = invoke("run", manifest, "-o", out, "--model", TONE, "--hours", 0.03)
    assert sounds(out) == after
    assert "Warning: --hours:" in lowered.stderr and "always stay" in lowered.stderr


def test_a_finished_corpus_takes_hours_later_and_keeps_its_rows_when_the_source_grows(
    tmp_path, out
):
    make(write(tmp_path / "m.jsonl", en=10), out, model=TONE, shard_size=20)
    before = sounds(out)
    reach(write(tmp_path / "m.jsonl", en=100), out, 0.04)
    assert before.items() < sounds(out).items()
    assert kept_hours(out)["en"] == pytest.approx(0.04, rel=0.05)


def test_stops_change_neither_the_choice_nor_the_audio(tmp_path, out, monkeypatch):
    manifest = write(tmp_path / "m.jsonl", en=30)
    reach(manifest, tmp_path / "whole", 0.04, shard_size=8)
    add = coordinator.RunTotals.add

    def stop_after_a_commit(*arguments):
        add(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(coordinator.RunTotals, "add", stop_after_a_commit)
    for stops in range(30):  # noqa: B007
        try:
            reach(manifest, out, 0.04, shard_size=8)
            break
        except KeyboardInterrupt:
            continue
    assert stops > 3 and sounds(out) == sounds(tmp_path / "whole")


def test_a_run_that_keeps_nothing_ends_with_a_warning(tmp_path, out):
    rows = [{"id": n, "text": f"{sentence(n)} It is SILENT."} for n in range(6)]
    manifest = write_jsonl(tmp_path / "m.jsonl", rows)
    result = invoke("run", manifest, "-o", out, "--model", TONE, "--hours", 0.005, "--retries", 0)
    assert result.exit_code == 3 and "Warning: --hours: 0.0 s of 18.0 s" in result.stderr


def test_parts_agree_and_go_by_estimates(tmp_path):
    manifest = write(tmp_path / "m.jsonl", en=60)
    for part in (1, 2):
        reach(manifest, tmp_path / str(part), 0.02, part=(part, 2), shard_size=8)
    scripts, _ = planned(manifest, model=TONE, hours=0.02)
    assert sorted([*by_id(tmp_path / "1"), *by_id(tmp_path / "2")]) == sorted(s.id for s in scripts)


def test_plan_reaches_any_target_and_a_higher_one_holds_the_rows_of_a_lower(tmp_path):
    manifest, before = write(tmp_path / "m.jsonl", en=150), set()
    for hours in (0.04, 0.07, 0.2, 0.5):
        rows = []
        summary = maya_batch.plan(manifest, hours=hours, on_row=rows.append)
        assert summary.hours == pytest.approx(hours, rel=0.03)
        now = {(row.id, row.voice.name, row.seed) for row in rows}
        assert before < now and len(now) == len(rows)
        before = now


def test_the_choice_does_not_depend_on_the_order_of_the_rows(tmp_path):
    manifest = write(tmp_path / "m.jsonl", en=150)
    chosen = {script.id for script in planned(manifest, hours=0.03)[0]}
    lines = manifest.read_text().splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    manifest.write_text("".join(lines))
    assert {script.id for script in planned(manifest, hours=0.03)[0]} == chosen


def test_a_row_too_long_for_the_target_is_passed_over(tmp_path):
    rows = [{"id": n, "text": sentence(n) * (1 if n % 5 else 200)} for n in range(100)]
    summary = maya_batch.plan(write_jsonl(tmp_path / "m.jsonl", rows), hours=0.03)
    assert summary.hours == pytest.approx(0.03, rel=0.03)


def test_a_dialogue_is_chosen_and_repeated_whole(tmp_path):
    turns = [{"speaker": "AB"[n % 2], "text": sentence(n)} for n in range(3)]
    rows = [{"id": f"d{n}", "turns": turns} for n in range(10)]
    scripts, _ = planned(write_jsonl(tmp_path / "m.jsonl", rows), hours=0.03)
    marks = [json.loads(script.extra)["dialogue_turn"] for script in scripts]
    performances = Counter((mark["dialogue"], mark["take"]) for mark in marks)
    assert set(performances.values()) == {3} and len(performances) > 10


def test_repeats_and_languages_left_out_get_warnings(tmp_path):
    manifest = write(tmp_path / "m.jsonl", hi=10, ta=4)
    said = cli("plan", manifest, "--hours", "hi:0.1", "--voice", "Ahana,Nakul").stderr
    assert "--hours for hi needs each text up to" in said
    assert "in a voice that has already said them" in said
    assert "leaves out 4 rows in other languages: ta 4" in said
    assert "--hours" not in cli("plan", manifest, "--hours", 0.02).stderr


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ({"hours": "0"}, "must be a number above 0"),
        ({"hours": "1,000"}, "must be a number above 0"),
        ({"hours": "hi:1,2"}, "such as hi:100,ta:50"),
        ({"hours": "hi:1,Hindi:2"}, "names a language twice"),
        ({"hours": "fr:1"}, "not a language that the model speaks"),
        ({"hours": {"ta": 1}}, "no row is in that language"),
        ({"hours": 1000}, "none is spoken over 1,000 times"),
        ({"hours": 1, "takes": 2}, "Leave out --takes"),
        ({"voice_by_lang": {"en-IN": "Ahana", "en-US": "Nakul"}}, "names a language twice"),
        ({"voice_by_lang": {"hi": "Ahanna"}}, "for hi: there is no voice 'Ahanna'"),
    ],
)
def test_what_cannot_be_done_is_refused(tmp_path, flags, problem):
    with pytest.raises(InputError, match=problem):
        maya_batch.plan(write(tmp_path / "m.jsonl", hi=5), **flags)


def test_a_take_never_gets_the_id_of_a_row(tmp_path):
    rows = [{"id": name, "text": sentence(1)} for name in ("a", "a-take2")]
    with pytest.raises(InputError, match="needs the id 'a-take2'"):
        maya_batch.plan(write_jsonl(tmp_path / "m.jsonl", rows), hours=0.01)


def test_standard_input_is_refused_before_anything_is_made(out):
    with pytest.raises(InputError, match="Save the rows to a file"):
        reach("-", out, 1)
    assert not out.exists()


def test_each_language_has_its_pool_and_a_row_its_own_voice(tmp_path):
    write(tmp_path / "m.jsonl", hi=8, ta=4, en=2)
    with (tmp_path / "m.jsonl").open("a") as file:
        file.write('{"text": "Say this for me.", "lang": "ta", "voice": "Abhay"}\n')
    (tmp_path / "job.toml").write_text(
        'source = "m.jsonl"\nvoice = "Satvik"\n'
        '[voice_by_lang]\nHindi = { Ahana = 3, Nakul = 1 }\nta = ["Kayal"]\n'
    )
    summary = maya_batch.plan(tmp_path / "job.toml")
    assert {pair: totals.rows for pair, totals in summary.by_lang_and_voice.items()} == {
        ("hi", "Ahana"): 6,
        ("hi", "Nakul"): 2,
        ("ta", "Kayal"): 4,
        ("ta", "Abhay"): 1,
        ("en", "Satvik"): 2,
    }
    table = [line.split()[:2] for line in cli("plan", tmp_path / "job.toml").stdout.splitlines()]
    at = table.index(["hi", "8"])
    assert table[at + 1 : at + 4] == [["Ahana", "6"], ["Nakul", "2"], ["ta", "5"]]


def test_plan_foretells_the_run_time_from_the_last_run_of_that_model(
    manifest, out, tmp_path, monkeypatch
):
    monkeypatch.setenv("MAYA_BATCH_CACHE", str(tmp_path / "cache"))
    assert "Run time: unknown" in cli("plan", manifest, "--model", TONE).stdout
    result = make(manifest, out, model=TONE)
    make(write_jsonl(tmp_path / "one.jsonl", [{"text": "Hi."}]), tmp_path / "tiny", model=TONE)
    summary = maya_batch.plan(manifest, model=TONE)
    speed = result.audio_seconds / result.seconds["wall"]
    assert summary.run_seconds == pytest.approx(summary.seconds / speed)
    assert f"at the {speed:,.1f} audio-s/s" in cli("plan", manifest, "--model", TONE).stdout
    assert maya_batch.plan(manifest).run_seconds is None
    (record,) = (tmp_path / "cache" / "speeds").iterdir()
    record.write_text("{")
    assert maya_batch.plan(manifest, model=TONE).run_seconds is None
