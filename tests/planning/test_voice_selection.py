import json
from collections import Counter

import pytest

from maya_batch.engines.base import ModelInfo, Voice
from maya_batch.errors import InputError
from tests.support.planning import cli, planned, planner_for, write_clip, write_jsonl

HELLO = "Hello there, good friend."


@pytest.fixture
def manifest(tmp_path):
    def write(*rows):
        return write_jsonl(tmp_path / "rows.jsonl", [{"text": HELLO} | row for row in rows])

    return write


def heard(path, info=None, **flags):
    scripts, bad = planned(path, info, **flags)
    assert not bad
    return [script.voice.name for script in scripts]


def test_numbered_ids_share_a_weighted_pool_exactly(manifest):
    path = manifest(*({"id": f"utt{n:03}"} for n in range(80)))
    voices = heard(path, voice="ahana:3, NAKUL")
    assert Counter(voices) == {"Ahana": 60, "Nakul": 20}
    assert heard(path, voice="Nakul=0.25,Ahana=0.75") == voices
    assert heard(path, voice="Ahana:3,Nakul", seed=1) != voices


def test_other_ids_share_it_on_average(manifest):
    counts = Counter(heard(manifest(*[{"note": n} for n in range(1000)]), voice="Ahana:3,Nakul"))
    assert 700 < counts["Ahana"] < 800


def test_rows_that_recur_at_a_fixed_step_still_get_every_voice(manifest):
    voices = heard(manifest(*({"id": n} for n in range(200))), voice="Ahana,Nakul")
    assert 35 < voices[::2].count("Ahana") < 65


def test_auto_uses_the_voices_trained_for_the_language(manifest):
    path = manifest(*({"id": n} for n in range(200)))
    tamil, assamese = set(heard(path, lang="ta")), set(heard(path, lang="as"))
    assert (len(tamil), len(assamese)) == (11, 20)
    assert "Kayal" in tamil and "Ritvik" not in tamil and "plain" not in assamese
    listed = cli("voices", "--lang", "Tamil", "--json").stdout.splitlines()
    assert {json.loads(line)["name"] for line in listed} == tamil


def test_takes_differ_in_id_seed_and_voice(manifest):
    path = manifest({"id": "a", "seed": 7}, {"id": "a-take1", "voice": "Kayal"})
    scripts, _ = planned(path, takes=3, voice="Ahana:9,Nakul,Charvi")
    assert len({script.id for script in scripts}) == len({script.seed for script in scripts}) == 6
    assert (scripts[0].id, scripts[0].seed) == ("a-take1", 7)
    assert {script.voice.name for script in scripts[:3]} == {"Ahana", "Nakul", "Charvi"}
    assert {script.voice.name for script in scripts[3:]} == {"Kayal"}


def test_a_mistyped_flag_is_one_error_before_any_row_is_read():
    with pytest.raises(InputError, match=r"no voice 'Nakool'\. Did you mean Nakul"):
        planner_for("absent.jsonl", voice="Ahana,Nakool")


def test_names_on_a_model_with_open_voices(manifest):
    info = ModelInfo("open", "", (Voice("ab"), Voice("AB")), (), 16000, open_voices=True)
    assert heard(manifest({"voice": "AB"}, {"voice": "vctk/P1.wav"}), info) == ["AB", "vctk/P1.wav"]
    assert "could be ab, AB" in planned(manifest({"voice": "Ab"}), info)[1][0].problem


def test_an_instruction_comes_from_the_row_then_the_job(manifest):
    info = ModelInfo("told", "", (Voice("v"),), (), 16000, takes_instruction=True)
    path = manifest({"instruction": "Loud."}, {})
    scripts, _ = planned(path, info, instruction="Calm.")
    assert [script.voice.instruction for script in scripts] == ["Loud.", "Calm."]
    assert json.loads(planned(path)[0][0].extra) == {"instruction": "Loud."}


def test_clones_from_a_folder(manifest, tmp_path):
    for stem, transcript in [("asha.mr", "आज छान दिवस आहे."), ("j.doe", "Good\r\nmorning.\r\n")]:
        write_clip(tmp_path / "clips" / f"{stem}.flac")
        (tmp_path / "clips" / f"{stem}.txt").write_text(transcript, encoding="utf-8-sig")
    scripts, _ = planned(manifest({}), clips=tmp_path / "clips", takes=2)
    clones = {s.voice.name: (s.voice.mode, s.voice.reference) for s in scripts}
    assert {name: (mode, clip.text, clip.lang) for name, (mode, clip) in clones.items()} == {
        "asha": ("icl_spk", "आज छान दिवस आहे.", "mr"),
        "j.doe": ("icl_spk", "Good morning.", "en"),
    }
    assert "j.doe" in cli("voices", "--clips", tmp_path / "clips").stdout


def test_every_bad_clip_in_a_folder_is_named(tmp_path):
    write_clip(tmp_path / "brief.wav", seconds=0.1)
    write_clip(tmp_path / "long.wav", seconds=31)
    write_clip(tmp_path / "quiet.wav", level=0)
    write_clip(tmp_path / "untold.wav")
    (tmp_path / "video.m4a").write_bytes(b"not audio")
    with pytest.raises(InputError) as refusal:
        planner_for("absent.jsonl", clips=tmp_path)
    causes = ["too short", "too long", "silent", "transcript", "cannot decode"]
    problems = str(refusal.value).splitlines()
    assert all(cause in problem for cause, problem in zip(causes, problems, strict=True))


def test_clones_from_a_job_file_join_a_pool(manifest, tmp_path):
    manifest(*({"id": n} for n in range(4)))
    write_clip(tmp_path / "me.wav")
    job = tmp_path / "job.toml"
    top = 'source = "rows.jsonl"\nvoice = ["me", "Ahana"]\n[voices.me]\nref_audio = "me.wav"\n'
    job.write_text(top + 'mode = "spk"')
    assert Counter(heard(job)) == {"me": 2, "Ahana": 2}
    job.write_text(top + 'ref_txt = "Hello."')
    with pytest.raises(InputError, match="Did you mean ref_text"):
        heard(job)


def test_clones_from_rows(manifest, tmp_path):
    clip = write_clip(tmp_path / "a" / "ref.wav")
    write_clip(tmp_path / "b" / "ref.wav", pitch=330)
    planner = planner_for(
        manifest(
            {"ref_audio": "a/ref.wav", "ref_text": "Kem cho.", "ref_lang": "Gujarati"},
            {"ref_audio": "b/ref.wav", "clone_mode": "spk"},
            {"ref_audio": "b/ref.wav", "clone_mode": "spk", "voice": "Ravi"},
        )
    )
    first, second, third = (script.voice for script in planner.rows())
    assert (first.mode, first.reference.lang, second.mode) == ("icl_spk", "gu", "spk")
    assert first.name != second.name and third.name == "Ravi"
    assert len(planner.references) == 2
    write_clip(clip, pitch=440)
    with pytest.raises(InputError, match="has changed"):
        planner.references[0].read()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"ref_audio": "gone.wav"}, "no such reference clip"),
        ({"ref_audio": "a\0.wav"}, "not a path"),
        ({"ref_audio": "ref.wav"}, "exact transcript"),
        ({"ref_audio": "ref.wav", "ref_text": "Hi <|audio|>"}, "reserved token"),
        ({"ref_audio": "ref.wav", "ref_text": "Hi.", "ref_lang": "de"}, "ref_lang 'de'"),
        ({"ref_audio": "ref.wav", "ref_text": "Hi.", "voice": "Ahana"}, "another name"),
        ({"ref_text": "Hi."}, "ref_audio names none"),
    ],
)
def test_a_faulty_clone_is_a_bad_row(manifest, tmp_path, row, cause):
    write_clip(tmp_path / "ref.wav")
    _, [bad] = planned(manifest(row))
    assert cause in bad.problem


def test_a_model_that_cannot_clone_says_so(tmp_path):
    write_clip(tmp_path / "ref.wav")
    with pytest.raises(InputError, match="cannot clone"):
        planner_for("absent.jsonl", clips=tmp_path, model="piper:en_US-ljspeech-medium")


def test_guidance_that_maya_would_ignore_gets_a_warning(manifest, tmp_path):
    write_clip(tmp_path / "me.wav")
    clone = {"ref_audio": "me.wav", "ref_text": HELLO}
    path = manifest({}, clone, clone | {"clone_mode": "icl"}, {"guidance": 0})
    assert "lines 1, 3: guidance has no effect" in cli("plan", path, "--guidance", 2).stderr
    assert "no effect" not in cli("plan", path).stderr
    assert "no effect" not in cli("plan", path, "--guidance", 2, "--model", "tone:test").stderr
