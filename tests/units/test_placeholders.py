import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgrid.plan.placeholders import UnknownPlaceholder, fill, fill_script

PLACES = [
    "printf %s {v}",
    'printf %s "{v}"',
    "printf %s '{v}'",
    'printf %s "$(printf %s {v})"',
    'printf %s "$(printf %s "{v}")"',
    'printf %s "`printf %s {v}`"',
    "# it's {v}\nprintf %s {v}",
    ': \\\' $((1 << 2)) ${#PATH} <<< a; x={v}; printf %s "$x"',
    "head -c -1 <<END\n{v}\nEND",
    "head -c -1 <<'END'\n{v}\nEND",
    ": <<-END\n\tit's\n\tEND\nprintf %s {v}",
]


@settings(max_examples=60)
@given(st.text("a é'\"\\$`(){}*;#!~\n-", max_size=12).map(lambda text: text + "."))
def test_a_value_arrives_as_typed_wherever_it_stands(value):
    script = "\nprintf '\\0'\n".join(fill_script(place, {"v": value}) for place in PLACES)
    assert subprocess.check_output(["bash", "-c", script], text=True).split("\0") == [value] * len(PLACES)


def test_a_list_is_several_words_and_may_be_none():
    assert fill_script("cc {a} {b} x", {"a": ("-O2", "b c"), "b": ()}) == "cc -O2 'b c'  x"


@pytest.mark.parametrize(
    "text", ["${VAR} ${a:-b}", "awk '{print $2}'", "awk '{print}'", "find -exec {} +", "a{1,2}", '{"a": 1}']
)
def test_other_braces_pass_through(text):
    assert fill_script(text, {}) == fill(text, {}) == text


def test_a_misspelt_placeholder_is_an_error_unless_doubled():
    with pytest.raises(UnknownPlaceholder):
        fill_script("echo {siez}", {"size": "1"})
    assert fill_script("echo {{siez}}", {}) == "echo {siez}"
