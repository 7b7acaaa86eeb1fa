from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from rulec.errors import unknown


def example(
    name: Annotated[str, typer.Argument(metavar="NAME", help="approval, loan, review or sensor.")],
    folder: Annotated[
        Path | None, typer.Argument(metavar="FOLDER", help="A new folder.", show_default="NAME")
    ] = None,
) -> None:
    """Copy an example project, to build or to start from."""
    from rulec.guard import Batch

    shipped = resources.files("rulec.examples").iterdir()
    examples = {each.name: each for each in shipped if (each / "rulec.toml").is_file()}
    if name not in examples:
        raise unknown("example", name, sorted(examples))
    folder = folder or Path(name)
    batch = Batch()
    for each in examples[name].iterdir():
        if each.is_file():
            batch.create(folder / each.name, each.read_bytes())
    batch.commit()
    print(f"Wrote {folder}. Build it with: rulec build {folder}")
