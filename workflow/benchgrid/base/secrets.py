"""Passwords and tokens, as they appear in commands, and how they are kept out of what is stored or shown."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from benchgrid.base.numbers import number_of

MASK = "***"
# A name that ends like this is a secret's.
_SURE_END = (
    r"(?i:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret|license)[_-]?key)"
    r"|_PASS|_PWD|SSHPASS"
)
# And one like `WANDB_KEY` or `TOKEN_2` may be, unless it is that of a place, like `TOKEN_FILE`.
_NAME = rf"(?P<name>(?:{_SURE_END}|_KEY|_PAT|_AUTH)(?![_-](?i:file|path|dir|sock))(?:[_-][\w-]{{0,40}})?)"
_VALUE = r"""(?P<secret>"[^"\n]*"|'[^'\n]*'|[^\s'";&|]+)"""
_SURE_NAME, _SECRET_NAME = re.compile(f"(?:{_SURE_END})$"), re.compile(f"{_NAME}$")
_SECRETS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"""{_NAME}["']?[ \t]*(?:=|:[-=]?)[ \t]*{_VALUE}""",
        rf"(?<![\w-])--?[\w-]{{0,40}}?{_NAME}[ \t]+(?!-){_VALUE}",
        r"://[^\s/:@]*:(?P<secret>[^\s/]+)@",
        r"https?://(?P<secret>[^\s/:@]+)@",
        r"(?i:authorization: *(?:\w+ +)?|bearer +)(?P<secret>[^\s'\";&|]+)",
        r"(?<!\S)(?:-u|--user)[ =]*['\"]?[^\s:'\"]+:(?P<secret>[^\s'\";&|]+)",
        r"sshpass +-p *(?P<secret>\S+)",
        r"\b(?P<secret>(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[bp]-|AKIA)[\w-]{16,})",
    )
)
# The mask, a variable's name, a command that fetches the secret, or a result such as `per_token: 1.5`.
_NO_SECRET = re.compile(r"\*\*\*\W*|\$\w+|\$\{\w+\}?|\$\(.*|\d{0,5}|\d*\.\d+\S*")
_LONG, _LONG_IF_MIXED = 16, 8


def _secret(match: re.Match[str]) -> str:
    value = match["secret"].strip("'\"")
    return "" if _NO_SECRET.fullmatch(value) else value


def _hide(match: re.Match[str]) -> str:
    if not _secret(match):
        return match[0]
    before = match.string[match.start() : match.start("secret")]
    return before + MASK + match.string[match.end("secret") : match.end()]


def masked(text: str) -> str:
    """`export HF_TOKEN=***; git clone https://user:***@host/repo`."""
    for pattern in _SECRETS:
        text = pattern.sub(_hide, text)
    return text


def masked_values(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: _masked_value(name, value) for name, value in variables.items()}


@lru_cache(maxsize=1024)  # the cells of a batch share most of their variables
def _masked_value(name: str, value: str) -> str:
    """Numbers stay, since formulas need such variables as `token_count`."""
    return MASK if value and _SECRET_NAME.search(name) and number_of(value) is None else masked(value)


def is_secret(name: str, value: str) -> bool:
    """Whether a variable holds a password or token, rather than a setting such as `SORT_KEY=id`."""
    if not _SECRET_NAME.search(name) or number_of(value) is not None:
        return False
    return bool(_SURE_NAME.search(name)) or len(value) >= _LONG


def _is_no_word(value: str) -> bool:
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= (_LONG_IF_MIXED if mixed else _LONG)


class KnownSecrets:
    """The secrets of some commands and variables, to be masked in what those commands print.

    A result must survive that. So numbers stay, as does a short value whose name leaves doubt. A password
    that could be a word of the output, such as `benchmark`, is masked only beside its name.
    """

    def __init__(self, commands: Iterable[str] = (), variables: Iterable[tuple[str, str]] = ()) -> None:
        self._replacements: dict[bytes, bytes] = {}
        texts = set(commands)
        for name, value in set(variables):
            texts.add(value)
            if _SECRET_NAME.search(name):
                self._learn(name, value, f"{name}={value}", f"{name}={MASK}")
        for text in texts:
            for pattern in _SECRETS:
                for match in pattern.finditer(text):
                    self._learn(match.groupdict().get("name"), _secret(match), match[0], _hide(match))
        self._longest_first = sorted(self._replacements, key=len, reverse=True)

    def _learn(self, name: str | None, value: str, written: str, hidden: str) -> None:
        doubtful = name and not _SURE_NAME.search(name) and len(value) < _LONG
        if doubtful or _NO_SECRET.fullmatch(value) or number_of(value) is not None:
            return
        self._replacements[written.encode(errors="replace")] = hidden.encode(errors="replace")
        if _is_no_word(value):
            self._replacements[value.encode(errors="replace")] = MASK.encode()

    def mask(self, output: bytes) -> bytes:
        for secret in self._longest_first:
            output = output.replace(secret, self._replacements[secret])
        return output

    def mask_text(self, text: str) -> str:
        """A message, which may quote a command or its output."""
        return masked(self.mask(text.encode(errors="backslashreplace")).decode())
