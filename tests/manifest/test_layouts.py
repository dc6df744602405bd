"""The layouts of speech toolkits, and lists with no header."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from maya_batch.errors import InputError
from maya_batch.settings.table import SOURCE_FORMATS
from tests.support.planning import cli, read

FOLDER = Path(__file__).parents[1] / "data" / "manifests" / "layouts"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))["files"]
UNSURE = {"path_text_label.txt", "path_text_phonemes.txt", "four_fields.txt"}
UNSURE |= {"id_comma_text.txt", "numbered.txt"}
TEXTS = [
    "The ferry leaves at dawn, or soon after.",
    "Please keep your ticket.",
    "A light rain fell.",
]
HINDI = ["नाव सुबह घाट से चलती है।", "अपना टिकट संभालकर रखिए।", "बाजार में हल्की बारिश हुई।"]
SAVED_AS = {
    "as it is": str.encode,
    "CRLF and BOM": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: f"\n{text}\n \n\n".encode(),
}


def lines_of(template, texts=TEXTS):
    return "".join(template.format(n=n, text=text) + "\n" for n, text in enumerate(texts, 1))


def planned_rows(*arguments, stdin=None):
    result = cli("plan", *arguments, "--json", stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def offered_columns(path, stdin=None):
    result = cli("plan", path, "--json", "--skip-bad-rows", stdin=stdin)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--source-format text" in result.stderr
    return re.search(r"--columns (\S+)", result.stderr)[1]


@pytest.mark.parametrize("form", [*SAVED_AS, "piped"])
@pytest.mark.parametrize("name", EXPECTED)
def test_each_sample_gives_its_rows_however_it_is_saved(tmp_path, monkeypatch, name, form):
    shutil.copytree(FOLDER / "prompts", tmp_path / "prompts")
    monkeypatch.chdir(tmp_path)
    content = SAVED_AS.get(form, str.encode)((FOLDER / name).read_text(encoding="utf-8"))
    (tmp_path / name).write_bytes(content)
    source, stdin = ("-", content) if form == "piped" else (name, None)
    flags = ["--columns", offered_columns(source, stdin)] if name in UNSURE else []
    flags += ["--source-format", "prose"] * (name == "hard_wrapped.txt")
    rows = planned_rows(source, *flags, stdin=stdin)
    for row, expected in zip(rows, EXPECTED[name]["rows"], strict=True):
        stated = {key: value for key, value in expected.items() if value is not None}
        assert {key: row[key] for key in stated} == stated


@pytest.mark.parametrize("texts", [TEXTS, HINDI, [text.upper().strip(".") for text in TEXTS]])
@pytest.mark.parametrize(
    ("template", "first_id", "extra"),
    [
        ("utt{n} {text}", "utt1", {}),
        ("spk1_{n:04}   {text}", "spk1_0001", {}),
        ("spkA-utt{n} {text}", "spkA-utt1", {}),
        ("19-198-{n:04} {text}", "19-198-0001", {}),
        ("19-198-{n:04}\t{text}", "19-198-0001", {}),
        ("LJ001-{n:04} {text}", "LJ001-0001", {}),
        ("BAC009S0002W{n:04} {text}", "BAC009S0002W0001", {}),
        ("sw02001-A_00{n}098-001156 {text}", "sw02001-A_001098-001156", {}),
        ("wavs/{n}.wav {text}", "wavs/1.wav", {}),
        ("{n}\t{text}", "1", {}),
        ("my clip {n}.wav\t{text}\t", "my clip 1.wav", {}),
        ('(a{n} "{text}")', "a1", {}),
        ("a{n}|{text}", "a1", {}),
        ("a{n}|{text}|", "a1", {}),
        ("a{n}|{text}|{text}", "a1", {}),
        ("a{n}|asha|{text}", "a1", {"raw_text": "asha"}),
        ("a{n}|Mary Ann|{text}", "a1", {"raw_text": "Mary Ann"}),
        ("a{n}.wav|{n}|{text}", "a1.wav", {"raw_text": "1"}),
        ("a{n}.wav|{text}|0", "a1.wav", {"speaker_id": "0"}),
        ("a{n}|Good evening.|a.wav|{text}|b.wav", "a1", {"target_audio": "b.wav"}),
    ],
)
def test_a_sure_layout_is_read(save, template, first_id, extra, texts):
    rows, bad = read(save(lines_of(template, texts)))
    assert ([row.text for row in rows], bad) == (texts, [])
    assert (rows[0].id, json.loads(rows[0].extra), rows[0].voice) == (first_id, extra, None)


@pytest.mark.parametrize("name", ["text", "19-198.trans.txt"])
def test_kaldi_s_file_names_make_a_likely_id_sure(save, name):
    rows, _ = read(save(lines_of("A{n:03} {text}"), name))
    assert [(row.id, row.text) for row in rows][:1] == [("A001", TEXTS[0])]


@pytest.mark.parametrize("texts", [TEXTS, HINDI])
@pytest.mark.parametrize(
    "template",
    [
        *("{n}. {text}", "{n}) {text}", "({n}) {text}", "{n}.{text}", "{n}.\t{text}"),
        *("{n} {text}", "{n:04} {text}", "{n} - {text}", "{n}: {text}", "700000{n}0{n} {text}"),
        *("A{n:03} {text}", "S{n} {text}", "Q{n}. {text}", "utt{n}: {text}", "utt{n} - {text}"),
        *("utt{n} spk1 {text}", "utt{n} 0.00 2.5{n} {text}", "spk_1 {text}"),
        *("[00:0{n}] {text}", "[00:0{n}.20]{text}", "00:00:0{n} {text}", "0:0{n} - {text}"),
        *("[00:0{n}.000 --> 00:09.000]  {text}", "00:00:0{n},000 --> 00:00:09,000 {text}"),
        *("{text} (utt_{n})", "<s> {text} </s> (spk1_00{n})", "{text} (a00{n})"),
        *(
            "{text}|asha",
            "{text}|{n}",
            "{text} | asha",
            "{text}|आशा",
            "{text}\tasha",
            "{text},a{n}",
        ),
        *("asha|{text}", "asha\t{text}", "a{n}\tasha\t{text}", "0.{n}\t2.5\t{text}"),
        *("a{n}.wav|{text}|studio", "a{n}.wav|{text}|Mary Ann", "a{n}.wav|{text}|spk{n}"),
        *("a{n}.wav|{text}|ðə kˈæt {n}", "a{n}|{text}|DH AH0 K AE1 T", "a{n}|{text}|a{n}.wav"),
        *("a{n}|{text}|Le bac part à {n} heures.", "a{n}|{text}|படகு காலையில் புறப்படும்."),
        *("a{n}.wav|asha|EN|{text}", "a{n}|{text}|a{n}.wav|asha", "a{n}|asha|a.wav|{text}"),
        *("utt{n},{text}", "{n},{text}", "utt{n}, {text}", 'a{n},"{text}",en', "a{n};{text}"),
        *("a{n},{text},en", "a{n},asha,{text}", '"a{n}","{text}"', "a{n}.wav,{text},2.5"),
    ],
)
def test_an_unsure_layout_is_refused_with_columns_that_work(save, template, texts):
    path = save(lines_of(template, texts))
    rows = planned_rows(path, "--columns", offered_columns(path))
    assert [row["text"] for row in rows] == texts


@pytest.mark.parametrize(
    "content",
    [
        "0:00\nWelcome back.\n0:03\nToday we sail.\n0:07\nMind the gap.\n",
        "0:00:00.599,0:00:04.160\nWelcome back.\n\n0:00:04.160,0:00:06.770\nToday we sail.\n",
        "utt1 wavs/1.wav\nutt2 wavs/2.wav\n",
        "a1|ðə kˈæt\na2|ðə bˈʌs\n",
        "Yes|asha\nNo|asha\n",
        "w1|cat|बिल्ली\nw2|dog|कुत्ता\n",
        "w1.wav|Yes.|studio\nw2.wav|No.|studio\n",
        "key|caption\na1|Good morning.\n",
        "( a001 Good morning. )\n( a002 Good night. )\n",
    ],
)
def test_what_may_not_be_the_text_is_never_spoken(save, content):
    with pytest.raises(InputError, match="--source-format text"):
        read(save(content))


@pytest.mark.parametrize("name", ["list.txt", "text"])
@pytest.mark.parametrize(
    "lines",
    [
        ["1947 was a long year.", "1948 began quietly.", "1949 Delhi grew."],
        ["1947 India became free.", "1948 London held the games."],
        ["1947: India became free.", "1950: The republic began."],
        ["1 apple", "2 apples", "3 ripe mangoes"],
        ["12 people came.", "300 were asked.", "5 stayed on."],
        ["250 ग्राम चीनी डालें।", "2 कप पानी लें।", "15 मिनट पकाएँ।"],
        ["1,000 people came.", "2,500 stayed away.", "1,20,000 watched."],
        ["1.5 litres will do.", "2.5 is too much."],
        ["1 January was cold.", "2 March was warm.", "3 June was hot."],
        ["12-05-2024 Monday was a holiday.", "13-05-2024 Tuesday was not."],
        ["2024-05-12 was a Sunday.", "2024-05-13 was a Monday."],
        ["10:30 is when we leave.", "11:45 PM suits me."],
        ["B12 is a vitamin.", "B6 helps too.", "D3 comes from sunlight."],
        ["B12 की कमी आम है।", "D3 धूप से मिलता है।"],
        ["B12, B6 and D3 are vitamins.", "A4, A5 and A6 are sizes."],
        ["COVID-19 spread fast.", "COVID-19 Vaccines came later.", "H1N1 came first."],
        ["INV-1001 is overdue.", "INV-1002 was paid.", "INV-1003 remains open."],
        ["INV-1001 का भुगतान बाकी है।", "INV-1002 का भुगतान हो गया।"],
        ["order_1001 has shipped.", "order_1002 is late."],
        ["9876543210 is my number.", "9123456780 is hers."],
        ["1800-425-0000 Call us at any time."],
        ["AB1234 Please quote this code."],
        ["1. That is all."],
        ["Titanic (1997)", "Lagaan (2001)"],
        ["Take a vitamin (B12)", "We exhale a gas (CO2)"],
        ["वह घर गया|फिर सो गया|", "सुबह हुई|वह उठा|"],
        ["हाँ|मैं आ रहा हूँ|", "नहीं|वह नहीं आया|"],
        ["वह घर गया| फिर सो गया", "सुबह हुई| वह उठा"],
        ["उसकी उम्र है 25 | वह Delhi | में है |", "मैंने खरीदा phone | अच्छा है |"],
        ["main ghar gaya | phir so gaya |", "subah hui | woh utha |"],
        ["Well, it rained.", "Yes, it did; all day.", "No, not at night."],
        ["42", "10:30", "Rs 500", "3.14"],
        ["\tAn indented line.", "\tAnd another."],
    ],
    ids=lambda lines: lines[0][:24],
)
def test_ordinary_lines_are_spoken_whole(save, lines, name):
    rows, bad = read(save("\n".join(lines), name))
    assert ([row.text for row in rows], bad) == ([line.strip() for line in lines], [])


@pytest.mark.parametrize(
    "fields",
    [
        [("Dr. Rao paid Rs. 500.", "doctor Rao paid five hundred rupees.")],
        [("1455", "fourteen fifty-five"), ("5 kg", "five kilograms")],
        [("Mr. & Mrs. Rao", "mister and missus Rao"), ("It rained.", "it rained")],
        [("उसने 5 आम खरीदे।", "उसने पाँच आम खरीदे।")],
        [("ज़रा फ़र्श साफ़ करो।", "जरा फर्श साफ करो।")],
        [("我有3本书。", "我有三本书。")],
        [("asha", "Yes"), ("asha", "No"), ("ravi", "Stop")],
        [("asha", "Good morning."), ("ravi", "Good morning.")],
        [("asha", "4211"), ("asha", "9931")],
        [("speaker one", "Good morning."), ("speaker one", "Good night.")],
    ],
)
def test_a_spoken_form_or_a_text_after_a_speaker_is_the_text(save, fields):
    content = "".join(f"a{n}|{middle}|{last}\n" for n, (middle, last) in enumerate(fields))
    rows, bad = read(save(content))
    assert not bad
    assert [(json.loads(row.extra)["raw_text"], row.text) for row in rows] == fields


@pytest.mark.parametrize(
    ("template", "line"),
    [
        ("utt{n} {text}", "The id is missing here."),
        ("utt{n} {text}", "1990 was a good year."),
        ("utt{n} {text}", "B12 is a vitamin."),
        ("utt{n} {text}", "utt9"),
        ("a{n}\t{text}", "No tab here."),
        ("a{n}\t{text}", "a9\tOne field.\ttoo many"),
        ("a{n}\t{text}", "Two texts\tand no id."),
        ('( a{n} "{text}" )', '( a9 "Never closed. )'),
        ('( a{n} "{text}" )', '( a8 "One." ) ( a9 "Two." )'),
        ("a{n}|{text}", "a9|The bus is late.|studio"),
        ("a{n}|{text}|{text}", "a9|The bus is late.|7"),
        ("a{n}|{text}|{text}", "a9|The bus is late.|बस देर से है।"),
        ("a{n}|asha|{text}", "a9|asha|"),
        ("a{n}|asha|{text}", "a9|The bus is late.|asha"),
        ("a{n}.wav|{text}|3", "a9.wav|3|The bus is late."),
        ("a{n}|Good evening.|a.wav|{text}", "a9|Good evening.|a.wav"),
    ],
)
@pytest.mark.parametrize("count", [3, 3000])
def test_a_line_that_does_not_fit_the_layout_is_a_bad_row(save, template, line, count):
    rows, [bad] = read(save(lines_of(template, TEXTS * (count // 3)) + line + "\n"))
    assert (len(rows), bad.line) == (count, count + 1)


def test_festvox_escapes(save):
    [row], _ = read(save(r'( a1 "She said \"no\" (twice), a\\b." )'))
    assert row.text == r'She said "no" (twice), a\b.'


def test_a_seed_tts_clip_is_found_beside_its_list():
    [row, *_], _ = read(FOLDER / "meta.lst")
    assert (row.ref_audio, row.ref_text) == ("prompts/a.wav", "Good evening to you all.")
    assert planned_rows(FOLDER / "meta.lst")[0]["voice"].startswith("a-")


@pytest.mark.parametrize(
    ("kind", "content", "text"),
    [
        ("kaldi", "greeting good morning\n", "good morning"),
        ("seed-tts", "a|Hi|clip|Yes\n", "Yes"),
        ("ljspeech", "a.wav|Good morning.|studio\n", "studio"),
        ("text", "utt1 Good morning.\n", "utt1 Good morning."),
        ("lhotse", '{"id": "a", "recording_id": "r", "text": "Hi.", "speaker": "7"}', "Hi."),
    ],
)
def test_a_layout_can_be_asked_for(save, kind, content, text):
    [row], _ = read(save(content), source_format=kind)
    assert (row.text, row.voice) == (text, None)


@pytest.mark.parametrize("as_array", [False, True])
def test_lhotse_cuts(save, as_array):
    def said(row_id, **more):
        return {"id": row_id, "text": "नमस्ते।", "language": "Hindi", "speaker": "19", **more}

    cuts = [
        {"id": "one", "supervisions": [said("s0")]},
        {"id": "two", "supervisions": [said("s1"), said("s2")]},
        {"id": "mix", "type": "MixedCut", "tracks": [{"cut": {"supervisions": [said("s3")]}}]},
        {"id": "none", "supervisions": []},
        {"id": "mute", "supervisions": [said("s4", text=None)]},
    ]
    content = json.dumps(cuts) if as_array else "\n".join(map(json.dumps, cuts))
    rows, bad = read(save(gzip.compress(content.encode()), "cuts.gz"))
    assert [row.id for row in rows] == ["one", "s1", "s2", "mix"]
    assert {(row.lang, row.voice) for row in rows} == {("Hindi", None)}
    assert json.loads(rows[1].extra) == {"speaker_id": "19", "cut_id": "two"}
    assert [row.id for row in bad] == ["none", "mute"]


def test_a_row_with_a_text_of_its_own_is_not_unpacked(save):
    [row], _ = read(save('{"text": "Own.", "supervisions": [{"text": "Inner."}]}', "rows.jsonl"))
    assert row.text == "Own."


def test_speakers_labels_get_a_warning(save):
    warnings = []
    rows, _ = read(save("ASHA: Good morning.\nRAVI: Is it?\nASHA: It is.\n"), warnings)
    assert rows[0].text == "ASHA: Good morning."
    assert ["speaker's label" in warning for warning in warnings] == [True]


_PARTS = [*'|\t,; "()\n\n\n:[]<>#`', "utt1", "a_2", "1.", "0:01", "a.wav", "It is.", "घर", "---"]
_PARTS += ["00:00:01,000 --> 00:00:02,000", "WEBVTT", '{"supervisions": [1]}', "7", "\u2003"]
_FLAGS = [{"source_format": kind} for kind in SOURCE_FORMATS]
_FLAGS += [{"columns": names} for names in ("text", "id,text", "text,-", "-,text,-", "-,-,text")]


@settings(max_examples=1500)
@given(
    st.lists(st.sampled_from(_PARTS), max_size=14).map("".join),
    st.integers(1, 3),
    st.just({}) | st.sampled_from(_FLAGS),
    st.sampled_from(["a.txt", "a.csv", "text"]),
)
def test_any_lines_give_rows_or_a_refusal(tmp_path_factory, line, copies, flags, name):
    path = tmp_path_factory.getbasetemp() / name
    path.write_text("\n".join([line] * copies), encoding="utf-8")
    try:
        assert any(read(path, **flags))
    except InputError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("text", ["asha-hello", "ravi-ticket", "ravi-rain"]),
        ("list.txt", ["asha_hello", "ravi_ticket", "ravi_rain"]),
        ("list.txt", ["asha-001", "ravi-001", "meera-004"]),
    ],
)
def test_ids_made_of_names_are_refused_with_the_columns_to_give(tmp_path, name, ids):
    path = tmp_path / name
    path.write_text("".join(f"{key} {text}\n" for key, text in zip(ids, TEXTS, strict=True)))

    rows = planned_rows(path, "--columns", offered_columns(path))

    assert [row["text"] for row in rows] == TEXTS


@pytest.mark.parametrize("line", ["b|हाँ | वह कल आएगा।", "b|Home | About us and our work."])
def test_a_pipe_inside_a_text_loses_no_words(save, line):
    rows, bad = read(save(lines_of("a{n}|{text}") + f"{line}\nc|Dr. Rao|Doctor Rao\n"))
    assert ([row.text for row in rows], [row.line for row in bad]) == ([*TEXTS, "Doctor Rao"], [4])


@pytest.mark.parametrize(
    ("name", "starts", "columns"),
    [
        ("text", range(1029, 1900, 28), "id,text"),
        ("text", [101, 205, 340], "id,text"),
        ("list.txt", range(10290, 19000, 280), "id,text"),
        ("list.txt", [n * 7919 % 90000 + 10000 for n in range(30)], "id,text"),
        ("list.txt", [f"0 {41659 - n}" for n in range(3)], "-,id,text"),
    ],
)
def test_plain_numbers_in_no_series_are_not_spoken(save, name, starts, columns):
    path = save("".join(f"{start} we went home early\n" for start in starts), name)
    assert offered_columns(path)
    assert {row["text"] for row in planned_rows(path, "--columns", columns)} == {
        "we went home early"
    }


@pytest.mark.parametrize(
    "template", ["00000{n}\t{text}\n\tdh ax f eh r iy", "Speaker {n}  0:0{n}\n{text}\n"]
)
def test_texts_between_lines_of_phonemes_or_times_are_refused(save, template):
    with pytest.raises(InputError, match="--source-format text"):
        read(save(lines_of(template)))
