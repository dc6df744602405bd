"""Removes the HTML-like tags that subtitles, Markdown and scraped texts may hold."""

import re

_BREAKING = (
    "address article aside blockquote br caption center dd details div dl dt figcaption figure "
    "footer h1 h2 h3 h4 h5 h6 header hr li main nav ol p section summary table tbody td th thead "
    "tr ul"
)
_INLINE = (
    "a abbr b big c cite code del em font i img ins kbd lang mark picture q ruby s samp small "
    "source span strike strong sub sup tt u v var wbr"
)
_BREAKING_NAMES, _INLINE_NAMES = frozenset(_BREAKING.split()), frozenset(_INLINE.split())
_TAG = re.compile(r"<(/?)([A-Za-z][A-Za-z0-9-]*)((?:[\s./=][^<>]*)?)>")
_FLAGS = re.compile(r"(\.\S*)?\s*(open|hidden)?\s*")


def without_tags(text: str, between_blocks: str = " ") -> str:
    """`text` with its tags removed. What only looks like one, as `<laugh>` or `a <b c>`, stays."""
    closed = {name.lower() for slash, name, _ in _TAG.findall(text) if slash}
    return _TAG.sub(lambda tag: _replacement(tag, closed, between_blocks), text)


def _replacement(tag: re.Match[str], closed: set[str], between_blocks: str) -> str:
    name, rest = tag[2].lower(), tag[3]
    is_sure = name in closed or "=" in rest[1:] or rest.endswith("/")
    is_bare = name in ("v", "lang") or _FLAGS.fullmatch(rest)
    if name in _BREAKING_NAMES and (is_sure or is_bare):
        return " " if name == "br" else between_blocks
    if rest.endswith("/") and name not in _INLINE_NAMES:
        return " "
    return "" if is_sure or (name in _INLINE_NAMES and is_bare) else tag[0]
