from typing import Annotated

import typer

from rulec.cli.console import show


def template(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Without it, the names are listed.")
    ] = None,
) -> None:
    """Print one of the targets' templates, to edit for --templates."""
    from rulec.render import target_templates, template_text

    show(template_text(name) if name else "".join(f"{each}\n" for each in target_templates()))
