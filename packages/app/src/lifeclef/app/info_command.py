"""`info`."""

from pathlib import Path
from typing import Annotated

import typer

from lifeclef.app import options


def info(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that train wrote.")],
    in_json: options.AsJson = False,
) -> None:
    """Check a model, and show its task, method, species, licence and scores."""
    from lifeclef.app.display import as_json
    from lifeclef.app.info import info_text, model_info

    facts = model_info(model)
    print(as_json(facts) if in_json else info_text(facts))
