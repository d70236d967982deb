import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgrid.plan.placeholders import BadPlaceholder, UnknownPlaceholder, fill, fill_script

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


@pytest.mark.parametrize(
    "typed",
    [
        "{n*2}",
        "{n + 1}",
        "{2*n:04d}",
        "{int(n/2)}",
        "{params.n}",
        "{config[n]}",
        "{n!r}",
        "{n:%d}",
        "{ n }",
        "{{ n }}",
    ],
)
def test_what_was_meant_as_a_placeholder_is_refused(typed):
    with pytest.raises(BadPlaceholder, match="is no placeholder"):
        fill_script(f"x {typed}", {"n": "4"})


@pytest.mark.parametrize(
    "typed",
    [
        *("{nn:04d}", "{m:.2f}", "{m:04}", "{m:>8}", "{m:%d}", "{m!r}", "{nn*2}", "{n*m}", "{siez/2}"),
        *("{params.m}", "{params.m:04d}", "{config[m]}", "{wildcards.m}", "{input.mesh}", "{ nn }"),
    ],
)
def test_a_misspelt_name_is_refused_in_any_shape_unless_the_braces_are_doubled(typed):
    variables = {"n": "4", "size": "8"}
    with pytest.raises(BadPlaceholder, match="is no parameter or variable") as refusal:
        fill_script(f"printf '%f' 1; x -f'{typed}'", variables)
    as_text = str(refusal.value).rpartition("as text: ")[2].removesuffix(")")
    assert fill(as_text, variables) == typed.replace(" ", "")


@pytest.mark.parametrize(
    "text",
    [
        *("{n++}", "{s+=n}", "{print n}", "{ return n*2; }", "{n,m}", '{"n": 1}', "{n: 1}", "{{1,2}}"),
        *("${nn:-4} ${nn:04}", "{n..z}", "jq '{n:.size}'", "{count:10}", "int a[] = {x*2};", "{ print }"),
        """python -c 'print(f"{t:.3f} {n*t} {config.rate}")'""",
        """python -c "print(f\\"{t:.3f}\\")" """,
        'print(f"""\ntime {t:.3f}\n""")',
        'print("{t:.3f}".format(t=1))',
    ],
)
def test_a_programs_own_braces_pass_through_although_they_hold_a_parameters_name(text):
    assert fill(text, {"n": "4"}) == text


def test_a_placeholder_may_have_a_format():
    assert fill("{n:04d} {x:.2f} {{n:04d}} {{n*2}}", {"n": "7", "x": "0.5"}) == "0007 0.50 {n:04d} {n*2}"
    with pytest.raises(BadPlaceholder, match="cannot show the value"):
        fill("{x:04d}", {"x": "0.5"})
