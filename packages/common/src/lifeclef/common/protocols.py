"""The editions' rules for a run. A new protocol is one entry in `PROTOCOLS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from lifeclef.common import scoring_rules
from lifeclef.common.answers import Answers
from lifeclef.common.detection_protocols import DETECTION_PROTOCOLS
from lifeclef.common.errors import LifeclefError
from lifeclef.common.figures import Figure
from lifeclef.common.queries import Per
from lifeclef.common.run_formats import LineFormat, RunFormat, SetFormat


@dataclass(frozen=True)
class Protocol:
    """An edition's queries, figures and files."""

    summary: str
    main: str  # the figure that ranks runs
    figures: Callable[[Answers], dict[str, Figure]]
    run_format: RunFormat | None = None
    per: Per | None = None  # what a query is; None leaves that to the run
    query_id: Literal["file_name", "media_id", "observation", "query"] = "query"
    names_species: bool = False  # its run files hold names, not class ids
    refuses_strangers: bool = False  # a run file's queries must all be in the truth
    truth_lists_background: bool = False
    is_open_set: bool = False  # unlabelled queries are distractors
    is_multi_label: bool = False  # the truth has a row for each species of a query
    averages_authors: bool = False
    splits_by_observation: bool = True

    @property
    def most_ranks(self) -> int | None:
        return self.run_format.most_ranks if isinstance(self.run_format, LineFormat) else None


_RANK_FIRST = ("query", "species", "rank", "probability")
_RANK_LAST = ("query", "species", "probability", "rank")
_IMAGECLEF_RUN = LineFormat("picture Genus species rank score", _RANK_FIRST)

PLAIN = Protocol("Every query counts the same", "mrr", scoring_rules.plain)

PROTOCOLS: Mapping[str, Protocol] = {
    "imageclef2011": Protocol(
        "Top-1 over authors, plants and pictures, for each picture type",
        "per_author",
        scoring_rules.imageclef2011,
        _IMAGECLEF_RUN,
        per="file",
        query_id="file_name",
        names_species=True,
        averages_authors=True,
    ),
    "imageclef2013": Protocol(
        "1 / rank over authors, plants and pictures, for each type and view",
        "per_author",
        scoring_rules.imageclef2013,
        _IMAGECLEF_RUN,
        per="file",
        query_id="file_name",
        names_species=True,
        averages_authors=True,
    ),
    "plantclef2014": Protocol(
        "1 / rank over authors and observations",
        "per_author",
        scoring_rules.plantclef2014,
        LineFormat("ObservationId;ClassId;rank;score", _RANK_FIRST),
        per="observation",
        query_id="observation",
        averages_authors=True,
    ),
    "plantclef2016": Protocol(
        "Each species ranks the pictures: mAP open, invasive and closed",
        "map_open",
        scoring_rules.plantclef2016,
        LineFormat("ImageId;ClassId;probability", _RANK_LAST[:3], is_probability=True),
        per="file",
        query_id="media_id",
        is_open_set=True,
    ),
    "plantclef2017": Protocol(
        "MRR over observations",
        "mrr",
        scoring_rules.ranking,
        LineFormat(
            "ObservationId;ClassId;probability;rank",
            _RANK_LAST,
            most_ranks=100,
            is_probability=True,
            order="probability",
        ),
        per="observation",
        query_id="observation",
    ),
    "birdclef2014": Protocol(
        "MAP with and without background species, and mean ROC AUC",
        "map",
        scoring_rules.birdclef2014,
        LineFormat(
            "MediaId;ClassId;probability;rank",
            _RANK_LAST,
            most_ranks=100,
            ranks_count_up=True,
            is_probability=True,
        ),
        per="file",
        query_id="media_id",
        refuses_strangers=True,
        truth_lists_background=True,
    ),
    "geolifeclef2018": Protocol(
        "MRR over occurrences",
        "mrr",
        scoring_rules.ranking,
        LineFormat("query;class;score;rank", _RANK_LAST, most_ranks=100, ranks_count_up=True),
        per="file",
        refuses_strangers=True,
        splits_by_observation=False,
    ),
    "geolifeclef2019": Protocol(
        "Top-30 accuracy and MRR over occurrences",
        "top30",
        scoring_rules.geolifeclef2019,
        LineFormat(
            "query;class;rank;probability",
            _RANK_FIRST,
            most_ranks=50,
            ranks_count_up=True,
            may_have_header=True,
        ),
        per="file",
        splits_by_observation=False,
    ),
    "macro-mrr": Protocol("MRR of each species, averaged", "macro_mrr", scoring_rules.macro_mrr),
    "survey-f1": Protocol(
        "F1 of each survey's set of species, averaged",
        "f1",
        scoring_rules.survey_f1,
        SetFormat(),
        is_multi_label=True,
        splits_by_observation=False,
    ),
}


def find_protocol(name: str | None) -> Protocol:
    """Look a protocol up; None is the plain one."""
    if name is None:
        return PLAIN
    if name.lower() in DETECTION_PROTOCOLS:
        raise LifeclefError(f"{name} is a protocol for detections, not for ranked predictions.")
    if name.lower() not in PROTOCOLS:
        choices = ", ".join([*PROTOCOLS, *DETECTION_PROTOCOLS])
        raise LifeclefError(f"There is no protocol '{name}'. Choose from {choices}.")
    return PROTOCOLS[name.lower()]
