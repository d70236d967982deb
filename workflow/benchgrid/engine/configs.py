"""The config of an invocation, as text. Snakemake's own reading would turn 12.10 into 12.1."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from benchgrid.base.folders import read_config, read_configs

ConfigFile = tuple[bytes, Path]
SELECTORS = ("machine", "kernel")


def module_configs(config: Mapping[str, Any], loaded: Sequence[Path]) -> list[ConfigFile]:
    """A module's `config:`. It names files, comes from a file that Snakemake loaded, or stands alone."""
    settings = {key: value for key, value in config.items() if key not in SELECTORS}
    if list(settings) == ["configfile"]:
        named = settings["configfile"]
        return read_configs(list(map(Path, named if isinstance(named, list) else [named])))
    for path in loaded:
        content = read_config(path)
        whole = yaml.compose(content, yaml.SafeLoader)
        for node in _mappings(whole):
            if yaml.SafeLoader("").construct_document(node) == settings:
                return [(content if node is whole else yaml.serialize(node).encode(), path)]
    return [(yaml.safe_dump(settings, sort_keys=False).encode(), Path("the module's config"))]


def _mappings(node: yaml.Node | None) -> Iterator[yaml.MappingNode]:
    if isinstance(node, yaml.MappingNode):
        yield node
        for _, value in node.value:
            yield from _mappings(value)
