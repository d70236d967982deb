"""The package's regular expressions mean the same in every Python that it supports."""

import importlib
import pkgutil
import re
from re import _parser

import pytest

import benchgrid.parse

INDIVISIBLE = ("LITERAL", "NOT_LITERAL", "IN", "ANY", "ATOMIC_GROUP")


def has_a_bare_possessive_group(pattern):
    """Before Python 3.11.5, `(?:ab)*+` keeps the a of a last round that fails. `(?>ab)*+` does not."""
    bodies = possessive_bodies(_parser.parse(pattern.pattern, pattern.flags))
    return any(len(body) > 1 or body[0][0].name not in INDIVISIBLE for body in bodies)


def possessive_bodies(node):
    if isinstance(node, tuple) and node and node[0] is _parser.POSSESSIVE_REPEAT:
        yield node[1][2]
    if isinstance(node, tuple | list | _parser.SubPattern):
        for part in node:
            yield from possessive_bodies(part)


@pytest.mark.parametrize(
    ("text", "is_bare"), [("x(?:ab)*+", True), ("(?>a(b|cd)++)", True), ("(?>ab)*+c++", False)]
)
def test_a_bare_possessive_group_is_told_from_an_atomic_one(text, is_bare):
    assert has_a_bare_possessive_group(re.compile(text)) == is_bare


def test_no_parser_repeats_a_group_possessively_unless_it_is_atomic():
    found = pkgutil.walk_packages(benchgrid.parse.__path__, "benchgrid.parse.")
    values = (value for module in found for value in vars(importlib.import_module(module.name)).values())
    owners = (getattr(value, "__self__", value) for value in values)
    patterns = {owner for owner in owners if isinstance(owner, re.Pattern)}
    assert len(patterns) > 100
    assert not [pattern for pattern in patterns if has_a_bare_possessive_group(pattern)]
