import bz2
import csv
import gzip
import io
import json
import lzma
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from maya_batch.errors import InputError
from maya_batch.manifest.record import MAX_LINE_CHARS, MAX_TEXT_CHARS
from tests.support.planning import cli, read

SAMPLES = sorted((Path(__file__).parents[1] / "data" / "manifests").glob("*_*"))
TABLE = "id,text\na,Café au lait.\nb,नमस्ते दुनिया।\n"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manifests")

    def save(name, content):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return save


def texts(path, **flags):
    rows, bad = read(path, **flags)
    assert not bad
    return [row.text for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        *(TABLE.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32")),
        b"\xfe\xff" + TABLE.encode("utf-16-be"),
        *(library.compress(TABLE.encode()) for library in (gzip, bz2, lzma)),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", " | "),
        TABLE + "\x1a",
        "sep=;\n" + TABLE.replace(",", ";"),
        "Prompts, spring batch\n\n" + TABLE,
        TABLE.replace("b,", "\ufeffid,text\nb,"),
    ],
    ids=range(13),
)
@pytest.mark.parametrize("name", ["rows.csv", "rows.txt", "rows.jsonl"])
def test_content_decides_the_format(saved, name, content):
    assert texts(saved(name, content)) == ["Café au lait.", "नमस्ते दुनिया।"]


def test_a_code_page_is_never_guessed(saved):
    path = saved("old.csv", "id,text\na,Tea.\nb,Café au lait.\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"line 3: .*UTF-8.*--encoding"):
        read(path)
    assert texts(path, encoding="cp1252") == ["Tea.", "Café au lait."]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("wide.csv", "id,text\na,Tea.\n".encode("utf-16-le"), "utf-16-le"),
        ("book.xlsx", b"PK\x03\x04....", "save the sheet as CSV"),
        ("cut.gz", gzip.compress(TABLE.encode())[:-12], "cut short"),
        ("cut.json", '[{"text": "One."},\n{"text": "Tw', "line 2: .*cut short"),
        ("open.json", '[{"text": "One."}', "cut short"),
        ("empty.jsonl", "\n\n", "no rows"),
        ("headless.csv", "a1,Good morning.,en\na2,Good night.,en\n", "add a header row"),
        ("headless.txt", "Asha\tGood morning.\nRavi\tGood night.\n", "add a header row"),
        ("other.txt", "id|caption\na1|Good morning.\n", "columns are: id, caption"),
        ("keys.jsonl", '{"prompt": "Good morning."}\n', "columns are: prompt"),
        ("deep.json", "[" + '{"a":' * 100_000, "nested deeper than the limit"),
        ("long.gz", gzip.compress(b"a" * (2 * MAX_LINE_CHARS), 1), "longer than the limit"),
        ("long.json", '[{"text": "' + "a" * (MAX_LINE_CHARS + 200_000), "longer than the limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_spoilt_file_is_refused_with_its_cause(saved, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(name, content))


@pytest.mark.parametrize(
    "lines",
    [
        ["[laughs] That was close.", "{Ahana}: Hello there."],
        ["Hello, there.", "Send a letter, text, or call.", "Then wait, rest, and sleep."],
        ["Good morning.", "Text", "Good night."],
        ["वह घर गया | फिर सो गया |", "सुबह हुई | वह उठा |"],
        ["Hello there.", "Try email, text, voice, or a long letter.", "Good night."],
        ["Yes | No"],
        ["Voice, tone, pace.", "All of them matter."],
    ],
)
def test_prose_is_not_mistaken_for_another_format(saved, lines):
    assert texts(saved("prose.txt", "\n".join(lines))) == lines


@pytest.mark.parametrize("row_id", ["greeting", "LJ001-0001 ", "wavs/my clip 1.wav", "नमस्ते"])
def test_an_ljspeech_id_is_not_spoken(saved, row_id):
    assert texts(saved("list.txt", f"{row_id}|Good morning.\n")) == ["Good morning."]


def test_lines_that_are_arrays_are_not_spoken(saved):
    rows, bad = read(saved("t.jsonl", '["a1", "One."]\n["a2", "Two."]\n'))
    assert (len(rows), len(bad)) == (0, 2)


def test_the_format_can_be_forced(saved):
    assert texts(saved("a.csv", "text,id\nb,c\n"), source_format="text") == ["text,id", "b,c"]


def test_one_column_keeps_its_commas(saved):
    path = saved("one.csv", 'Text\nTea, please.\n"Milk, too."\n')
    assert texts(path) == ["Tea, please.", "Milk, too."]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,Hello, world,en", "4 fields and the header has 3"),
        ('b,"Never closed,en', "quote"),
        ('b,"Yes" he said,en', "quote"),
    ],
)
def test_a_broken_row_swallows_no_other(saved, row, cause):
    rows, [bad] = read(
        saved("t.csv", f'id,text,lang\na,One.,en\n{row}\nc,Two.,en\nd,"Three.",en\n')
    )
    assert [row.id for row in rows] == ["a", "c", "d"]
    assert bad.line == 3
    assert cause in bad.problem


def test_quotes_in_an_unquoted_tsv_join_no_rows(saved):
    lines = ['"Come in,', "she said,", 'and sit."']
    content = "text\tlang\n" + "".join(f"{line}\ten\n" for line in lines)
    assert texts(saved("t.tsv", content)) == lines


@pytest.mark.parametrize("cut", [b"a,en,Goo", b"a,en,x,\xe0\xa4\xa8\xe0\xa4"])
def test_a_cut_table_row_is_not_spoken(saved, cut):
    rows, [bad] = read(saved("t.csv", b"id,lang,text,note\n" + cut))
    assert not rows
    assert "cut short" in bad.problem


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("not json", "not valid JSON"),
        ("[1, 2]", "not an object"),
        ('{"text": "a", "text": "b"}', "twice"),
        ('{"text": ["a"]}', "must be a string"),
        ('{"text": true}', "must be a string"),
        ('{"text": "half \\ud83d"}', "half a character"),
        ('{"text": "a", "seed": 1.5}', "whole number"),
        ('{"text": "a", "seed": "1.000"}', "without separators"),
        ('{"text": "a", "seed": 9223372036854775808}', "64 bits"),
        ('{"text": "a", "temperature": 9}', "from 0.05 to 2"),
        ('{"text": "a", "n": ' + "9" * 5000 + "}", "limit"),
        ('{"text": "a", "n": ' + "[" * 64 + "]" * 64 + "}", "64 levels"),
        ('{"text": "a", "n": ' + "[" * 100_000, "64 levels"),
        (json.dumps({"text": "a" * (MAX_TEXT_CHARS + 1)}), "the limit is 500,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_json_line_spoils_only_itself(saved, line, cause):
    rows, [bad] = read(saved("t.jsonl", f'{{"text": "One."}}\n{line}\n{{"text": "Two."}}\n'))
    assert [row.line for row in rows] == [1, 3]
    assert bad.line == 2
    assert cause in bad.problem


def test_values_as_spreadsheets_write_them_and_other_columns(saved):
    [row], _ = read(saved("t.csv", ";Text;Seed;Top K;temperature;Note\n0;Hi.;42.0;8;0,75;007\n"))
    assert (row.seed, row.sampling) == (42, {"top_k": 8, "temperature": 0.75})
    assert json.loads(row.extra) == {"column_1": "0", "Note": "007"}


def test_column_flags(saved):
    path = saved("t.csv", "key,text,Caption,speaker\nk,Unused.,Said.,19\n")
    [row], _ = read(path, text_column="caption", id_column="key", pass_through="speaker")
    assert (row.id, row.text, row.voice) == ("k", "Said.", None)
    assert json.loads(row.extra) == {"text": "Unused.", "speaker": "19"}
    with pytest.raises(InputError, match=r"--lang-column\. Did you mean Caption"):
        read(path, lang_column="captoin")


def test_guesses_are_mentioned(saved):
    warnings = []
    read(saved("t.csv", "My list\ntranscript,text,max_frames\nA.,B.,3\n"), warnings)
    assert len(warnings) == 3
    assert all(map(str.__contains__, warnings, ["My list", "'transcript' goes", "max_frames"]))


@pytest.mark.parametrize("layout", ["array", "indented array", "indented objects"])
def test_json_is_read_across_chunks(saved, layout):
    rows = [
        {"text": f"नमस्ते {n} " * (n % 40 + 1), "flags": [True, None, -1.5e-3]} for n in range(900)
    ]
    content = {
        "array": json.dumps(rows),
        "indented array": json.dumps(rows, indent=1),
        "indented objects": "\n".join(json.dumps(row, indent=1) for row in rows),
    }[layout]
    found, _ = read(saved("t.json", content))
    assert [row.text for row in found] == [row["text"] for row in rows]
    assert found[-1].line == content.count("\n", 0, content.rindex("{")) + 1


def test_a_chapter_fits_in_a_cell(saved):
    chapter = "A line of a long chapter, with a comma.\n" * 5000 + "The end."
    assert texts(saved("t.csv", f'id,text\na,"{chapter}"\n')) == [chapter]


def test_limit_reads_no_further(saved):
    assert len(texts(saved("t.txt", b"A line.\n" * 50_000 + b"\xff"), limit=3)) == 3


@given(
    st.lists(st.text('ab,;"\n |', max_size=8).map("a{}z".format), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_spreadsheet_writes_is_read_back(saved, written, delimiter, quoting):
    file = io.StringIO()
    rows = [("id", "text", "lang"), *((n, text, "en") for n, text in enumerate(written))]
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert texts(saved("t.csv", file.getvalue())) == written


@st.composite
def damaged_samples(draw):
    data = draw(st.sampled_from(SAMPLES)).read_bytes()
    marks = [*(bytes([mark]) for mark in b'"\n\r,|\t{}[]\\'), b"\xff\xfe", b"\x1f\x8b", b"PAR1\x15"]
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        end = start + draw(st.sampled_from([0, 1, 7, 500]))
        data = data[:start] + draw(st.sampled_from(marks) | st.binary(max_size=3)) + data[end:]
    return data


@settings(max_examples=400)
@given(st.binary() | damaged_samples(), st.sampled_from(["x.csv", "x.json", "x.txt"]))
def test_no_bytes_crash_the_reader(saved, data, name):
    result = cli("plan", saved(name, data), "--json")
    assert result.exit_code == 0 or (result.exit_code == 2 and name in result.stderr)


@pytest.mark.parametrize(
    "content",
    ['{"data": [{"text": "Hello."}]}', '{"text": ["Hello."]}', '{"text": {"0": "Hello."}}'],
)
def test_rows_inside_one_json_object_are_refused_with_the_way_to_save_them(tmp_path, content):
    (tmp_path / "rows.json").write_text(content)
    with pytest.raises(InputError, match="inside one JSON object"):
        read(tmp_path / "rows.json")
