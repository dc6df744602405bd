import csv
import json
from collections import Counter, defaultdict

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import maya_batch
from maya_batch.corpus.turns import turn_of
from maya_batch.errors import InputError
from maya_batch.planning import parallel
from tests.support.planning import planned, write_jsonl
from tests.support.runs import by_id, invoke, make


def dialogue(*speakers, **row):
    turns = [
        {"speaker": speaker, "text": f"This is what I say at step {['one', 'two', 'six'][at % 3]}."}
        for at, speaker in enumerate(speakers)
    ]
    return {"id": "d", "lang": "en", "turns": turns, **row}


def casts(scripts):
    """For each dialogue and take, the voices of each speaker."""
    found = defaultdict(lambda: defaultdict(set))
    for script in scripts:
        turn = turn_of(script.extra)
        found[turn.dialogue, turn.take][turn.speaker].add(script.voice.name)
    return found


def test_each_turn_is_a_row_with_its_own_text_language_and_seed(tmp_path):
    turns = [
        {"speaker": "Asha", "text": "It costs ₹250.", "mood": "calm"},
        {"Speaker": 2, "text": "किराया ₹250 है।", "lang": "hi"},
        {"speaker": " asha ", "text": "It costs ₹250.", "voice": "Malini"},
    ]
    rows = [{"id": "d", "lang": "en", "seed": 7, "topic": "rent", "turns": turns}]
    scripts, bad = planned(write_jsonl(tmp_path / "d.jsonl", rows))
    assert not bad
    assert [(s.id, s.lang, s.spoken_text) for s in scripts] == [
        ("d-turn1", "en", "It costs two hundred fifty rupees."),
        ("d-turn2", "hi", "किराया दो सौ पचास रुपये है।"),
        ("d-turn3", "en", "It costs two hundred fifty rupees."),
    ]
    assert [turn_of(s.extra)[:5] for s in scripts] == [
        ("d", 1, 1, 3, "Asha"),
        ("d", 1, 2, 3, "2"),
        ("d", 1, 3, 3, "Asha"),
    ]
    assert scripts[0].voice.name == scripts[2].voice.name == "Malini" != scripts[1].voice.name
    assert len({s.seed for s in scripts}) == 3
    extra = json.loads(scripts[0].extra)
    assert (extra["topic"], extra["turn_extra"]) == ("rent", {"mood": "calm"})


@pytest.mark.parametrize("pool", ["auto", "Ahana,Nakul,Satvik", "Ahana:50,Nakul,Satvik"])
def test_speakers_have_distinct_voices_that_they_keep(tmp_path, pool):
    rows = [dialogue(*"ABCABCBA", id=f"d{number}") for number in range(40)]
    scripts, bad = planned(write_jsonl(tmp_path / "d.jsonl", rows), voice=pool, takes=4)
    found = casts(scripts)
    assert not bad and len(found) == 160
    for cast in found.values():
        assert [len(voices) for voices in cast.values()] == [1, 1, 1]
        assert len(set.union(*cast.values())) == 3
    assert all(found[f"d{n}", 1]["A"] != found[f"d{n}", 2]["A"] for n in range(40))


def test_who_speaks_first_does_not_change_the_cast(tmp_path):
    def cast(speakers):
        rows = [dialogue(*speakers, id=f"d{number}") for number in range(20)]
        return casts(planned(write_jsonl(tmp_path / "d.jsonl", rows), voice="Ahana,Nakul")[0])

    assert cast("AB") == cast("BAB")


def test_a_turn_of_digits_is_in_the_language_around_it(tmp_path):
    texts = ["10", "किराया कितना है?", "250", "That is a lot of money.", "3"]
    rows = [{"turns": [{"speaker": "A", "text": text} for text in texts]}]
    scripts, _ = planned(write_jsonl(tmp_path / "d.jsonl", rows))
    assert [script.lang for script in scripts] == ["hi", "hi", "hi", "en", "en"]
    assert scripts[2].spoken_text == "दो सौ पचास"


def test_a_piper_voice_cannot_change_language(tmp_path):
    row = dialogue(*"AA")
    row["turns"][1] |= {"text": "किराया कितना है?", "lang": "hi"}
    model = "piper:en_US-john-medium,hi_IN-pratham-medium"
    _, (bad,) = planned(write_jsonl(tmp_path / "d.jsonl", [row]), model=model)
    assert "'john' speaks only en, and is given a text in hi" in bad.problem


@pytest.mark.parametrize("title", ["Turns", "turns,12"])
def test_a_title_that_says_turns_is_no_header(tmp_path, title):
    (tmp_path / "m.csv").write_text(f"{title}\nid,text,lang\na,Hello there.,en\nb,Good bye.,en\n")
    assert [script.id for script in planned(tmp_path / "m.csv")[0]] == ["a", "b"]


def test_a_series_with_an_index_of_ids_may_hold_turns_or_rows():
    frame = pd.DataFrame([dialogue(*"AB")]).set_index("id")
    for series in (frame["turns"], frame.apply(dict, axis=1)):
        scripts = []
        maya_batch.plan(series, on_row=scripts.append)
        assert [script.id for script in scripts] == ["d-turn1", "d-turn2"]


def test_a_cast_is_found_wherever_one_exists(tmp_path):
    rows = [dialogue(*"ABC", id=f"d{number}") for number in range(30)]
    for row in rows:
        for turn, pool in zip(
            row["turns"], ["Ahana,Nakul,Satvik", "Ahana,Nakul", "Ahana"], strict=True
        ):
            turn["voice"] = pool
    scripts, _ = planned(write_jsonl(tmp_path / "d.jsonl", rows))
    assert [script.voice.name for script in scripts] == ["Satvik", "Nakul", "Ahana"] * 30


def test_the_cast_is_one_that_stored_corpora_have(tmp_path):
    scripts, _ = planned(write_jsonl(tmp_path / "d.jsonl", [dialogue("Asha", "Ravi")]), takes=2)
    assert [(s.id, s.voice.name, s.seed) for s in scripts] == [
        ("d-turn1-take1", "Vaidehi", 1334732932),
        ("d-turn2-take1", "Malini", 1399047573),
        ("d-turn1-take2", "Vasant", 1656050742),
        ("d-turn2-take2", "Nakul", 1803997673),
    ]


def test_tables_give_the_rows_that_json_lines_do(tmp_path):
    row = dialogue(*"ABA")
    expected, _ = planned(write_jsonl(tmp_path / "d.jsonl", [row]))
    with (tmp_path / "d.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([["id", "lang", "Turns"], ["d", "en", json.dumps(row["turns"])]])
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "d.parquet")
    lists = {key: [turn[key] for turn in row["turns"]] for key in ("speaker", "text")}
    write_jsonl(tmp_path / "lists.jsonl", [row | {"turns": lists, "text": None}])
    (tmp_path / "d.json").write_text(json.dumps([row], indent=2))
    for name in ("d.csv", "d.parquet", "lists.jsonl", "d.json"):
        scripts, _ = planned(tmp_path / name)
        assert [vars(s) | {"line": 1} for s in scripts] == [vars(s) for s in expected], name


def test_turns_are_not_cut_into_rows_and_keep_their_order_in_child_processes(tmp_path, monkeypatch):
    rows = [dialogue(*"AB"), {"id": "p", "text": "A plain row is here."}, dialogue(*"ABC", id="e")]
    path = write_jsonl(tmp_path / "d.jsonl", rows)
    expected, _ = planned(path)
    assert [s.id for s in expected] == ["d-turn1", "d-turn2", "p", "e-turn1", "e-turn2", "e-turn3"]
    monkeypatch.setattr(parallel, "SERIAL_ROWS", 0)
    assert planned(path, segment="1,2")[0] == expected


A = {"speaker": "A", "text": "Good morning to you."}
B = {"speaker": "B", "text": "And the same to you."}


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ({"turns": []}, "turns must be a list such as"),
        ({"turns": 3}, "--text-column"),
        ({"turns": ["Hello.", "Hi."]}, "turns must be a list such as"),
        ({"turns": "[" * 600 + "]" * 600}, "turns"),
        (
            {"turns": [A, {"role": "B", "content": "Hi."}]},
            "turn 2: there is no speaker and no text",
        ),
        ({"turns": [A, B | {"text": " "}]}, "turn 2: there is no text"),
        ({"turns": [A, B | {"text": "..."}]}, "turn 2: the text has nothing to speak"),
        ({"turns": [A, B | {"text": ["Hi."]}]}, "turn 2: text must be a string"),
        ({"turns": [A, B | {"lang": "fr"}]}, "turn 2: 'fr' is not a language"),
        ({"turns": [A, B | {"note": "\ud800"}]}, "half a character"),
        ({"turns": [A, B | {"ref_audio": "b.wav"}]}, "turn 2: a turn cannot set 'ref_audio'"),
        ({"turns": [A, B], "ref_audio": "b.wav"}, "one reference clip cannot play every speaker"),
        ({"turns": [A, B], "voice": "Ahana"}, "A, B each need a voice of their own"),
        ({"turns": [A | {"voice": "Nakul"}, B | {"voice": "nakul"}]}, "1 voice between them"),
        ({"turns": [A | {"voice": "Nakul"}, A | {"voice": "Ahana"}]}, "A speaker keeps one voice"),
    ],
)
def test_a_faulty_dialogue_is_one_bad_row(tmp_path, row, problem):
    rows = [{"text": "A plain row is here."}, {"lang": "en", **row}]
    scripts, bad = planned(write_jsonl(tmp_path / "d.jsonl", rows))
    assert len(scripts) == 1
    assert [each.line for each in bad] == [2]
    assert problem in bad[0].problem


@pytest.mark.parametrize("order", [1, -1])
def test_a_turn_may_not_take_the_id_of_a_row(tmp_path, order):
    rows = [dialogue(*"AB"), {"id": "d-turn2", "text": "A plain row is here."}][::order]
    with pytest.raises(InputError, match="line 1 already has 'd-turn2'"):
        planned(write_jsonl(tmp_path / "d.jsonl", rows))


def test_turns_beside_a_text_still_go_to_extra(tmp_path):
    path = write_jsonl(tmp_path / "d.jsonl", [dialogue(*"AB", text="A plain row is here.")])
    (script,), _ = planned(path)
    assert len(json.loads(script.extra)["turns"]) == 2 and turn_of(script.extra) is None
    assert "turns only go to extra" in " ".join(maya_batch.plan(path).warnings)


@pytest.mark.parametrize(
    ("texts", "is_script"),
    [
        (["Asha: Is it far? Ravi: Not at all."], True),
        (["ASHA: is it far\nRAVI: not at all"], True),
        (["आशा: क्या यह दूर है? रवि: बिल्कुल नहीं।"], True),
        (["Speaker 1: Is it far? Speaker 2: Not at all."], True),
        (["**Dr. Rao:** Is it far?\n**Asha Nair:** Not at all."], True),
        (["Asha: Is it far?", "Ravi: Not at all.", "Asha: Then let us walk."], True),
        (["Note: the ferry leaves at 7:30."], False),
        (["Note: it is far.", "Note: it is late.", "Note: it is dark."], False),
        (["She said this: go home. He said that: stay."], False),
    ],
)
def test_a_script_typed_as_text_gets_a_warning_that_names_turns(tmp_path, texts, is_script):
    summary = maya_batch.plan(write_jsonl(tmp_path / "d.jsonl", [{"text": t} for t in texts]))
    assert any("turns" in warning for warning in summary.warnings) == is_script


def test_a_text_file_with_a_turn_on_each_line_gets_one_warning(tmp_path):
    (tmp_path / "d.txt").write_text("ASHA: Is it far?\nRAVI: Not at all.\nASHA: Let us walk.\n")
    assert [
        "turns" in each for each in maya_batch.plan(tmp_path / "d.txt", lang="en").warnings
    ] == [True]


def test_merging_keeps_two_dialogues_of_one_id_apart(tmp_path):
    path = write_jsonl(tmp_path / "d.jsonl", [dialogue(*"AB")])
    make(path, tmp_path / "one")
    make(path, tmp_path / "two", takes=2)
    assert (
        invoke("merge", tmp_path / "one", tmp_path / "two", "-o", tmp_path / "both").exit_code == 0
    )
    marks = [turn_of(row["extra"]) for row in by_id(tmp_path / "both").values()]
    assert sorted(Counter((mark.dialogue, mark.take) for mark in marks).values()) == [2, 2, 2]


def test_a_turn_is_checked_and_retried_by_itself(tmp_path, out, journal):
    row = dialogue(*"ABAB")
    row["turns"][1]["text"] = "This one is SILENT ONCE only."
    row["turns"][3]["text"] = "This one is SILENT always."
    result = make(write_jsonl(tmp_path / "d.jsonl", [row]), out)
    attempts = {name: kept["pieces"][0]["attempt"] for name, kept in by_id(out).items()}
    assert attempts == {"d-turn1": 0, "d-turn2": 1, "d-turn3": 0}
    assert (list(by_id(out, "rejected")), result.exit_status) == (["d-turn4"], 3)
    assert len(journal.spoken()) == 4 + 1 + 2
