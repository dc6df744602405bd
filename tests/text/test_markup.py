import pytest

from maya_batch.text.normalise import normalise


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("# Title\nSome _words_, __more__, ~~old~~ `code`.", "Title. Some words, more, old code."),
        ("Done. ## Next steps", "Done. Next steps"),
        ("Pack:\n- tea\n* rice\n\n1. boil\n2. pour", "Pack, tea. rice. one. boil. two. pour"),
        ("> Quoted\n> more\n\n---\n\n```python\nrun\n```", "Quoted more. run"),
        ("| Age | Name |\n|---|---|\n| 7 | Asha |", "Age, Name. seven, Asha"),
        ("![a cat](cat.png), [[Delhi|the capital]]", "a cat, the capital"),
        ("See [the map](https://a.example/Map_(old)) now.", "See the map now."),
        ("<p>One</p><p>Two &amp;amp; three &#x20B9;5</p>", "One. Two and three five rupees"),
        ("A<!-- note --><script>var a=1</script> 5 m<sup>2</sup>", "A five square meters"),
        ("<singing>la la</singing> go<noise/>home", "la la go home"),
        ("\x1b[1;31mred\x1b[0m \x1b]0;title\x07text", "red text"),
        ("wait--no, 3--5", "wait—no, three to five"),
    ],
)
def test_markup_is_not_spoken(written, spoken):
    assert normalise(written, "en") == spoken


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("# 5 wins", "number five wins"),
        ("> 5 years", "greater than five years"),
        ("snake_case, <laugh> and R&D;", "snake_case, <laugh> and R and D;"),
        ("Yes [laughs](really)", "Yes [laughs], really"),
        (
            "See [7], x[0] and a[1] from [2020].",
            "See seven, x zero and a one from two thousand twenty.",
        ),
        ("[1]", "one"),
        (
            "Not\n>65 years, pre-\nand post-war",
            "Not greater than sixty five years, pre- and post-war",
        ),
    ],
)
def test_what_only_looks_like_markup_is_kept(written, spoken):
    assert normalise(written, "en") == spoken


@pytest.mark.parametrize(
    ("lang", "written", "spoken"),
    [
        (
            "en",
            "Teak[1][2], oak [3, 4] and ash.[citation needed] Elm.[a]",
            "Teak, oak and ash. Elm.",
        ),
        ("en", "Fir.⁷ Yew[^note] and pine.[[8]](#cite-8)", "Fir. Yew and pine."),
        ("hi", "यह है।[१] वह है[2][उद्धरण चाहिए]।", "यह है। वह है।"),
        ("ta", "இது பழையது.[12–14]", "இது பழையது."),
    ],
)
def test_a_citation_mark_is_dropped(lang, written, spoken):
    assert normalise(written, lang) == spoken


@pytest.mark.parametrize(
    ("lang", "written", "spoken"),
    [
        ("en", "well-\nknown, re- \r\nplace, Anglo-\nSaxon", "well-known, replace, Anglo-Saxon"),
        ("en", "a line\nthat wraps to\nThe Hague", "a line that wraps to The Hague"),
        ("en", "Packing List\nThe bag is full.", "Packing List. The bag is full."),
        ("en", "Really?\n\nYes,\n\nhe said", "Really? Yes, he said"),
        ("hi", "अध्याय दो\n\nमाता-\nपिता आए", "अध्याय दो। माता-पिता आए"),
    ],
)
def test_a_line_break_keeps_its_meaning(lang, written, spoken):
    assert normalise(written, lang) == spoken
