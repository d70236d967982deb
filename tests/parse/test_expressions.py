"""The package's regular expressions mean the same in every Python that it supports."""

import importlib
import pkgutil
import re

import pytest

import benchgrid.parse


def has_a_bare_possessive_group(pattern, capsys):
    """Before Python 3.11.5, `(?:ab)*+` keeps the a of a last round that fails. `(?>ab)*+` does not."""
    re.purge()
    re.compile(pattern.pattern, pattern.flags | re.DEBUG)
    tree = capsys.readouterr().out.partition("\n\n")[0]
    for indent, body in re.findall(r"(?m)^(?=( *)POSSESSIVE_REPEAT.*\n((?:\1  .*\n?)+))", tree):
        parts = re.findall(rf"(?m)^{indent}  (\w+)", body)
        if len(parts) > 1 or parts[0] not in ("LITERAL", "NOT_LITERAL", "IN", "ANY", "ATOMIC_GROUP"):
            return True
    return False


@pytest.mark.parametrize(
    ("text", "is_bare"), [("x(?:ab)*+", True), ("(?>a(b|cd)++)", True), ("(?>ab)*+c++", False)]
)
def test_a_bare_possessive_group_is_told_from_an_atomic_one(capsys, text, is_bare):
    assert has_a_bare_possessive_group(re.compile(text), capsys) == is_bare


def test_no_parser_repeats_a_group_possessively_unless_it_is_atomic(capsys):
    found = pkgutil.walk_packages(benchgrid.parse.__path__, "benchgrid.parse.")
    values = (value for module in found for value in vars(importlib.import_module(module.name)).values())
    owners = (getattr(value, "__self__", value) for value in values)
    patterns = {owner for owner in owners if isinstance(owner, re.Pattern)}
    assert len(patterns) > 100
    assert not [pattern for pattern in patterns if has_a_bare_possessive_group(pattern, capsys)]
