"""What a cell of a user's own table says about whether its row is valid."""

import re

from benchgrid.parse.shared.columns import EXIT_CODES

ABSENT = frozenset(("", "-", "na", "n/a", "null", "none", "#n/a"))
FAILED = frozenset("false 0 no fail failed failure error invalid timeout wrong".split())  # noqa: SIM905
_PASSED = frozenset(
    "true 1 yes y ok okay pass passed success successful succeeded good fine valid validated correct "  # noqa: SIM905
    "verified match done complete completed finished converged optimal ✓ ✔ ✅".split()
)
_JUDGED = frozenset(("valid", "verified", "correct", "passed"))
_JUDGING = frozenset(
    ("result", "outcome", "state", "status", "verdict", "verification", "validation", "check")
)
_UNCHECKED = frozenset(("skipped", "off", "disabled", "unchecked"))
# What stands in the place of a result. `error` in small letters is more often the name of a column.
is_failure = re.compile(
    r"(?i:fail(?:ed|ure)?|oom|out.of.memory|killed|dnf|crash(?:ed)?|segfault|timed?.?out|aborted)|ERR(?:OR)?"
).fullmatch


def is_verdict(name: str, cell: str) -> bool:
    """Whether a column such as `job_status` or `is_valid` holds verdicts, as its first cell shows."""
    last, word = name.rpartition("_")[2], cell.lower()
    if last not in _JUDGED | _JUDGING or not (
        is_failure(cell) or (word.isalpha() and word in _PASSED | FAILED)
    ):
        return False
    is_switch = word in ("true", "false", "yes", "no")  # as in `use_validation`
    return not is_switch or last in _JUDGED or name in ("result", "outcome", "state")


def failure_of(name: str, cell: str) -> str:
    """Why the row is not valid. Programs have countless words for failure, so only success is known."""
    if cell.lower() in ABSENT:
        return ""
    word = re.split(r"[\s!,(]", cell.lower())[0].removesuffix(".0").rstrip(".")
    if name in ("failed", "timed_out"):
        passed = word in ("false", "0", "no")
    elif name in EXIT_CODES:
        passed = word == "0" or (word in _PASSED and word != "1")
    else:
        passed = word in _PASSED | _UNCHECKED
    if passed:
        return ""
    mend = "" if word in FAILED or word.isdigit() else f"; if that is no failure, write labels: [{name}]"
    return f"{name} is {cell[:40]}{mend}"
