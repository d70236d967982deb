"""The word that stands after a number, and what its place says about whether it is a unit."""

import re
from typing import NamedTuple

from benchgrid.base.units import MULTIPLES, is_unit, thing_of
from benchgrid.parse.shared.columns import column, is_count, is_outcome

_WORD = r"[^\W\d_](?>[^\W\d_]|-(?=[^\W\d_]))*+"
_OTHER = r"[\d.]++(?>[eE][-+]?\d++)?+"
_PLUS_MINUS = r"(?:±|\+/?-)\ *+"
_AFTER = re.compile(
    rf"""(?:\ *+{_PLUS_MINUS}{_OTHER}(?:\ ?\))?  # 1.2 ± 0.1 ms
      | \ *+\({_PLUS_MINUS}{_OTHER}%?\)          # 1.2 (± 0.1) ms
      | \({_OTHER}\)                             # 1.2(1) ms
      | (?>[-–/]{_OTHER})++                      # 1.0-1.5 ms, 1.0/1.2/1.5 ms
      | (?P<range>(?>\ *+(?:[-–/~]|to|\.\.+)\ *+{_OTHER}){{1,12}}+[)\]]?)              # 1.0 / 1.5 ms
      | (?P<list>(?>(?:,?\ (?:and|or|vs\.?)\ |[\ \t,;|]++){_OTHER}){{1,12}}+[)\]]?)    # 1.0, 1.5 ms
      | (?P<cell>(?:[\ \t]*+[,;|_]\ *+["']?|\ ["']|\ (?=units?\b))(?:units?"?\ ?[:=]\ ?"?)?  # 1.2,ms
            (?=[\w/]++["']?\ *+(?:[,;|}}\n]|$))))?
    (?P<gap>[^\S\n]*+(?P<bracket>[(\[<{{]\ ?)?)
    (?:in\ (?=(?:[mµun]?s|\w*sec\w*|minutes?|hours?)\b))?
    (?P<adjective>(?i:cpu|gpu|wall|wall-?clock|clock|user|real|system|elapsed|total|avg|average|mean)
        \ (?={_WORD}(?![\w=])))*
    (?:(?P<multiple>{"|".join(MULTIPLES)})\ (?={_WORD}(?:\ ?/|\ per\ )))?
    (?:(?P<fraction>(?i:milli|micro|nano))[-\ ](?=(?i:sec)))?
    (?P<unit>%|s\^-1|per\ (?:second|minute|hour|day)
      | (?:{_WORD}|1?(?=/[^\W\d_]))(?>(?:\ ?/\ ?|\ per\ ){_WORD})*+)
    (?P<per_second>[\ ·]s(?:\^?-1|⁻¹))?(?![\w=])""",
    re.VERBOSE,
)
# A clause without a number of its own, outside brackets, that ends in a word: `1.2 (best of 3) ms`.
_CLAUSE = re.compile(
    rf"""(?:\([^()\n]{{1,40}}\)|\[[^\]\n]{{1,40}}\]|[×*]\ ?\d++|[\ \t*()\[\],]|{_WORD}(?=[\ ,])){{1,16}}
    (?P<unit>{_WORD}(?>/{_WORD})*+)(?=[)\]]?\ *+(?:[,;.\n]|$))""",
    re.VERBOSE,
)
_PATH = re.compile(r"/[\w.-]++/")
_NUMBER_FOLLOWS = re.compile(r"[:=\s]+[-+]?\.?\d")
_LAST_NUMBER = re.compile(rf"\s++[-+]?{_OTHER}\s*+(?:[,;]|$)")
_VALUE_FOLLOWS = re.compile(r" ?[:=]\s*+[-+]?\.?\d")
_REST_OF_A_KEY = re.compile(r"(?: [\w()\[\]/.-]++){0,3} ?[:=]")
_MINIMUM = re.compile(r"\W*[\d.]+.*\bmax", re.IGNORECASE)
_NO_NOUN = re.compile(r"[a-z-]{3,}(?:ed|ing|ly)")
# What programs print after a number and is no unit. No list of all units could be kept instead.
_PLAIN_WORDS = """
    a an the this that it its of in on at to for from by with without via over under after before across
    between during since until within into out up down and or but so than then as vs versus when while if
    is was are were has had not no per each all which more less only about approx used spent taken left
    total overall sum avg ave average mean median max maximum minimum best worst peak std stddev sd rms
    first last final new old current net raw actual effective rel relative abs absolute inclusive exclusive
    wall walltime wallclock wall-clock clock real user sys system cpu gpu host device kernel idle
    time runtime latency bandwidth throughput rate speedup efficiency faster slower better worse higher lower
    x times fold ok okay done pass fail success successful valid correct complete good true false yes
    single double half float serial parallel read write cold warm n/a na nan inf none
"""
_PLAIN = frozenset(_PLAIN_WORDS.split())


class NextWord(NamedTuple):
    """What stands after a number, and may be its unit."""

    text: str
    end: int
    doubtful: bool = False  # it may as well be the name of the next number
    plain: bool = False  # it is ordinary text, unless it is known as a unit
    heads_a_number: bool = False  # the next number has no unit, so this may be its name: `GFLOPS 3.4`
    behind: str = ""  # what parts it from the number: a `range`, a `list` of anything, or the end of a `cell`


def next_word(text: str, start: int, end: int) -> NextWord:
    """What follows the number at `text[start:end]`."""
    if text.startswith("\n", end):
        return NextWord("", end)
    word = _nearest_word(text, start, end)
    if word.text and (not word.plain or is_unit(word.text)):
        return word
    clause = _CLAUSE.match(text, end)
    if clause and clause["unit"] != "min" and is_unit(clause["unit"]):
        return NextWord(clause["unit"], clause.end(), behind="list")
    return word


def _nearest_word(text: str, start: int, end: int) -> NextWord:
    after = _AFTER.match(text, end)
    if not after or not (word := after["unit"]):
        return NextWord("", end)
    if after["gap"] and _PATH.match(text, after.start("unit")) and not is_unit(word):
        return NextWord("", end)
    rest = text[after.end() : after.end() + 80].partition("\n")[0] if after["gap"] else ""
    numbered = bool(_NUMBER_FOLLOWS.match(rest))
    # In `time: 1.2 GFLOPS: 3.4`, both numbers have their names before them.
    keyed = text[max(start - 40, 0) : start].rstrip(" \t").endswith((":", "="))
    is_key = keyed and bool(_VALUE_FOLLOWS.match(rest))
    is_minimum = is_key or after["cell"] or _MINIMUM.match(rest) or (numbered and after["bracket"])
    if word.lower() == "min" and is_minimum:
        return NextWord("", end)
    is_short = word.lower() == "min" or (len(word) == 1 and word not in "s%")
    doubtful = is_key or (numbered and (is_short or bool(after["adjective"])))
    in_phrase = (
        numbered
        or bool(after["adjective"])
        or (bool(after["bracket"]) and rest[:1] == " " and rest[1:2].isalnum())
        or (len(word) > 3 and bool(_REST_OF_A_KEY.match(rest)))
    )
    plain = _is_no_unit(word.lower()) or (in_phrase and _may_be_a_name(word.lower()))
    if after["fraction"]:
        word = after["fraction"].lower() + word
    if after["per_second"]:
        word += "/s"
    if after["multiple"]:
        word = f"{after['multiple']} {word}"
    behind = next((kind for kind in ("range", "list", "cell") if after[kind]), "")
    return NextWord(word, after.end(), doubtful, plain, bool(_LAST_NUMBER.match(rest)), behind)


def _is_no_unit(word: str) -> bool:
    return word.partition(" per ")[0] in _PLAIN or bool(_NO_NOUN.fullmatch(word))


def _may_be_a_name(word: str) -> bool:
    """An unknown plural, such as `ticks`, is more likely a unit wherever it stands."""
    if not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return True
    return bool(thing_of(word)) or is_count(word) or is_outcome(word) or column(word).kind != "unknown"
