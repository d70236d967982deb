"""Where the config says that the store lies."""

import os
from pathlib import Path

from benchgrid.base import folders
from benchgrid.config.layers import Source
from benchgrid.config.models import Config


def store_of(config: Config, source: Source) -> Path:
    store = Path(os.path.expanduser(os.path.expandvars(config.store)))
    rebuilt = any(
        store.resolve().is_relative_to(Path(name).resolve()) for name in (folders.RESULTS, ".snakemake")
    )
    if "$" in str(store):
        mistake = "names an environment variable that is not set"
    elif rebuilt:
        mistake = "must lie outside results/ and .snakemake/, which get deleted"
    elif Path.cwd().is_relative_to(store.resolve()) or store.is_file():
        mistake = "must be a folder of its own"
    else:
        return store
    raise source.refuse([(("store",), mistake)])
