"""Several Piper voices in one job, and the speakers of one file."""

import json
from pathlib import Path

import pytest

from maya_batch.corpus.audio import decode
from maya_batch.corpus.paths import public_name
from maya_batch.engines import hub, piper
from maya_batch.errors import InputError, ModelError
from maya_batch.settings import load_job
from tests.support.runs import by_id, invoke, make, sounds, write_rows
from tests.support.toy_piper import pitch, write_voice


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def voice(name, *arguments, **options):
    return write_voice(Path(name), *arguments, **options)


def names(model):
    listing = invoke("voices", "--model", model, "--json")
    assert listing.exit_code == 0, listing.stderr
    return [json.loads(line)["name"] for line in listing.stdout.splitlines()]


def pitches(out):
    return {(row["voice"], pitch(row)) for row in by_id(out).values()}


def test_each_row_is_spoken_by_the_file_and_the_speaker_that_it_names(manifest, out):
    voice("solo.onnx", 1000)
    voice("many.onnx", 300, speakers=["ann", "bo", "cy"])
    assert make(manifest, out, model="piper:solo.onnx,many.onnx+speakers").rows == 10
    assert pitches(out) == {("many/ann", 300), ("many/bo", 400), ("many/cy", 500), ("solo", 1000)}


def test_awkward_speakers_get_names_that_a_pool_can_hold(manifest, out):
    voice("a:1.onnx", speakers=["Rao, A", "Rao: A", "take:2", "", "x|y"])
    model = "piper:a:1.onnx+speakers"
    assert names(model) == ["a_1/Rao_A#0", "a_1/Rao_A#1", "a_1/take_2", "a_1/3", "a_1/x_y"]
    make(manifest, out, model=model, voice="a_1/Rao_A#1:3,a_1/take_2:1")
    assert pitches(out) == {("a_1/Rao_A#1", 400), ("a_1/take_2", 500)}


def test_speakers_with_no_names_are_numbered_and_an_id_out_of_range_is_refused():
    voice("many.onnx", speakers="ab", speaker_id_map={})
    assert names("piper:many.onnx+speakers") == ["many/0", "many/1"]
    voice("many.onnx", speakers="ab", speaker_id_map={"a": 0, "b": 2})
    with pytest.raises(ModelError, match="the speaker b has the id 2"):
        piper.describe("piper:many.onnx+speakers")


def test_the_speakers_of_a_hub_voice_are_listed_without_its_weights(tmp_path, monkeypatch):
    inside = "en/en_GB/crowd/medium/en_GB-crowd-medium.onnx"
    voice(inside, speakers=["p1", "p2"]).unlink()
    monkeypatch.setattr(hub, "fetch", lambda *_, **__: hub.ModelFiles(tmp_path, None))
    assert names("piper:en_GB-crowd-medium+speakers") == ["crowd/p1", "crowd/p2"]


def test_hub_voices_are_described_from_their_names_however_many():
    model = "piper:en_US-amy-low, hi_IN-ravi-medium,en_US-amy-medium"
    assert names(model) == ["en_US-amy-low", "en_US-amy-medium", "ravi"]
    assert piper.describe(model).langs == ("en", "hi")
    assert len(names("piper:" + ",".join(f"en_US-v{n}-medium" for n in range(30)))) == 30


def test_voices_of_other_rates_keep_their_pitch_at_the_lowest(manifest, out):
    voice("a.onnx", 300, rate=22_050)
    voice("b.onnx", 700, rate=16_000)
    make(manifest, out, model="piper:a.onnx,b.onnx")
    assert pitches(out) == {("a", 300), ("b", 700)}
    assert {decode(row["audio"]["bytes"])[1] for row in by_id(out).values()} == {16_000}


def test_a_row_is_never_spoken_by_a_voice_of_another_language(manifest, out):
    voice("english.onnx", 300)
    voice("german.onnx", 700, espeak="de")
    rows = [{"id": f"{lang}{n}", "lang": lang} for lang in ("en", "de") for n in range(2)]
    rows += [{"id": "wrong", "lang": "de", "voice": "english"}, {"id": "french", "lang": "fr"}]
    write_rows(manifest, [{"text": "Hallo Anna.", **row} for row in rows])
    make(manifest, out, model="piper:english.onnx,german.onnx", skip_bad_rows=True)
    kept = {key: pitch(row) for key, row in by_id(out).items()}
    assert kept == {"en0": 300, "en1": 300, "de0": 700, "de1": 700}
    rejected = by_id(out, "rejected")
    assert rejected.keys() == {"wrong", "french"}
    assert "'english' speaks only en" in rejected["wrong"]["problem"]


def test_a_listed_file_must_say_its_language():
    voice("a.onnx", espeak="")
    with pytest.raises(InputError, match="which language"):
        piper.describe("piper:a.onnx,en_US-amy-low")
    voice("a.onnx", espeak="cmn", language={"family": "zh"})
    assert piper.describe("piper:a.onnx,en_US-amy-low").langs == ("en", "zh")


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ("en_US-amy-low,en_US-amy-low", "two voices are called 'en_US-amy-low'"),
        ("en_US-amy-low,en_US-amy-low+speakers", "two voices are called"),
        ("x/v.onnx,y/v.onnx", "two voices are called 'v'"),
        ("en_US-amy-low,", "'' is not a voice"),
        ("amy,v.onnx", "'amy' is not a voice"),
        ("en_US-amy-low+speaker", "put +speakers after one"),
        ("x/a.onx,x/b.onnx", "b.onnx is missing"),
        ("en_US-amy-low,absent.onnx", "absent.onnx.json is missing"),
        ("a b.onnx,a_b.onnx", "would both be the voice 'a_b'"),
    ],
)
def test_a_mistake_in_the_list_stops_the_plan(manifest, listing, message):
    result = invoke("plan", manifest, "--model", f"piper:{listing}")
    assert result.exit_code == 2 and message in result.stderr


def test_a_list_resumes_in_any_order_and_from_any_folder(manifest, out):
    voice("x/a.onnx", 300)
    voice("x/b.onnx", 700)
    make(write_rows(manifest, 4), out, model="piper:x/a.onnx,x/b.onnx")
    Path("x").rename("y")
    assert make(write_rows(manifest, 8), out, model="piper:y/b.onnx,y/a.onnx").made.rows == 4
    make(manifest, "at-once", model="piper:y/a.onnx,y/b.onnx")
    assert sounds(out) == sounds("at-once")


def test_other_files_or_other_speakers_are_refused_on_resume(manifest, out):
    voice("a.onnx", 300, speakers="xy")
    voice("b.onnx", 700)
    make(manifest, out, model="piper:a.onnx,b.onnx")
    for other in ("a.onnx", "a.onnx+speakers,b.onnx"):
        with pytest.raises(InputError, match="made differently"):
            make(manifest, out, model=f"piper:{other}")
    voice("b.onnx", 800)
    with pytest.raises(InputError, match=r"b\.onnx: revision was") as refusal:
        make(manifest, out, model="piper:a.onnx,b.onnx")
    assert "a.onnx: revision" not in str(refusal.value)


def test_a_job_files_voices_lie_beside_it_and_their_folders_stay_out_of_the_corpus(out):
    voice("secret, too/a.onnx", 300, speakers="xy")
    voice("secret, too/inner/b.onnx", 700)
    write_rows(Path("secret, too/rows.jsonl"), 3)
    job = Path("secret, too/job.toml")
    job.write_text('source = "rows.jsonl"\nmodel = "piper:a.onnx+speakers, inner/b.onnx"')
    make(job, out, model=None)
    assert pitches(out) == {("a/x", 300), ("a/y", 400), ("b", 700)}
    assert {row["model"] for row in by_id(out).values()} == {"piper:a.onnx+speakers,b.onnx"}
    card = (out / "README.md").read_text()
    assert "the voices a, b: see" in card and "secret" not in card and "inner" not in card

    job.write_text('source = "rows.jsonl"\nmodel = "piper:en_US-amy-low,./a.onnx"')
    assert load_job(job).model == f"piper:en_US-amy-low,{job.parent.resolve()}/a.onnx"
    assert public_name(load_job(job).model) == "piper:en_US-amy-low,a.onnx"


@pytest.mark.parametrize("path", ["a,b.onnx", "a,b/c.onnx", "./a, b/c,d.onnx"])
def test_one_file_with_a_comma_in_its_path_is_one_voice(path):
    assert names(f"piper:{voice(path).as_posix()}") == [Path(path).stem]
