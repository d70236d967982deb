"""benchgrid init."""

from pathlib import Path
from typing import Annotated

import typer

from benchgrid.base.errors import BenchgridError
from benchgrid.cli.skeleton import IGNORED, example_files, skeleton


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    example: Annotated[
        str, typer.Option(metavar="NAME", help="Also copy this example, such as tutorial, hpl or archer2.")
    ] = "",
) -> None:
    """Make a project folder. Files that are already there are kept."""
    snakefile = folder / "Snakefile"
    is_new = not snakefile.exists()
    if not is_new and b"benchgrid" not in snakefile.read_bytes():
        raise BenchgridError(
            f"{folder} already has another Snakefile; choose another folder, or use benchgrid as a module"
        )
    own = example_files(example) if example else {}
    for name, content in (skeleton() | own).items():
        if (target := folder / name).exists():
            print(f"Kept {target}")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            if name in own:
                print(f"Copied {target}")
    if is_new:
        _ignore_what_is_generated(folder)
    print(f"Made a project in {folder}. Edit config/config.yaml there, and run: snakemake")


def _ignore_what_is_generated(folder: Path) -> None:
    """A results/ or store/ that was there before is the user's, who may keep it in git."""
    path = folder / ".gitignore"
    before = path.read_bytes() if path.exists() else b""
    theirs = [name for name in ("results", "store") if (folder / name).exists()]
    listed = {line.strip("/") for line in before.decode(errors="replace").split()}
    added = [line for line in IGNORED if line.strip("/") not in {*listed, *theirs}]
    if added:
        with path.open("a") as file:
            file.write("\n" if before and not before.endswith(b"\n") else "")
            file.writelines(f"{line}\n" for line in added)
        print(f"Added to {path}: {' '.join(added)}")
    for name in theirs:
        print(f"{folder / name} is already there. benchgrid writes into it, and git does not ignore it.")
