"""What a report or an export must never be written over."""

import os
from pathlib import Path

from lifeclef.common.annotations import files_table
from lifeclef.common.decisions import decisions_file
from lifeclef.common.origin import origin_file
from lifeclef.common.outputs import refuse_input
from lifeclef.common.sightings import main_table
from lifeclef.common.tables import PathLike, Source


def refuse_inputs(out: PathLike, table: Source, *others: object) -> None:
    """Fail if `out` is the table, a file that belongs with it, or a path among the `others`."""
    if isinstance(table, str | os.PathLike):
        main = main_table(Path(table)).resolve()
        others += (table, main, files_table(main), decisions_file(main), origin_file(main))
    given = [one for other in others for one in (other if isinstance(other, list) else [other])]
    refuse_input(Path(out), *(Path(one) for one in given if isinstance(one, str | os.PathLike)))
