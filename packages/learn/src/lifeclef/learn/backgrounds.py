"""Finding clips of one recording by their background, where no author or id says so.

An extractor opts in with a `background` feature: a vector, such as a noise floor in log units.
"""

import logging

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from lifeclef.common.arrays import Bools, Ints
from lifeclef.common.observations import NO_LINK, join_links
from lifeclef.learn.extraction import extract_all
from lifeclef.learn.method import Examples, Extractor

log = logging.getLogger(__name__)

# Backgrounds are shared if they are closer than all but this share of pairs of two species.
# At 0.02, the bird training set scores about the same with and without its recordists' names.
_CHANCE = 0.02
_PAIRS = 20_000
_FEWEST_GROUPS = 3  # a species that was recorded at one place still gets a score
_MOST_CLUSTERED = 4000  # clustering takes the square of this


def anonymous(records: pd.DataFrame) -> Bools:
    """Mark the records of which nothing says what they belong with."""
    return ((records["author"] == "") & (records["observation"] == "")).to_numpy(bool)


def join_by_listening(extractor: Extractor, records: pd.DataFrame, groups: Ints) -> Ints:
    """Join groups as training would, for a split. Unreadable files are left as they are."""
    chosen = np.flatnonzero(anonymous(records))
    store, failures = extract_all(extractor, records["path"].iloc[chosen].tolist())
    rows = np.delete(np.arange(len(chosen)), list(failures))
    read, links = chosen[rows], np.full(len(records), NO_LINK)
    if len(read):
        examples = Examples(store, rows, pd.factorize(records["species"])[0][read], groups[read])
        links[read] = join_shared_backgrounds(examples, np.ones(len(read), dtype=bool))
    return join_links([groups, links])


def join_shared_backgrounds(examples: Examples, is_anonymous: Bools) -> Ints:
    """Give the examples' groups, with each species' anonymous records joined by background."""
    rows = np.flatnonzero(is_anonymous)
    labels = examples.labels[rows]
    if len(set(labels)) < 2 or "background" not in examples[0]:
        return examples.groups
    backgrounds = np.array([examples[row]["background"] for row in rows])
    backgrounds -= backgrounds.mean(axis=1, keepdims=True)  # the gain says nothing
    one, other = np.random.default_rng(0).integers(len(rows), size=(2, _PAIRS))
    distances = np.linalg.norm(backgrounds[one] - backgrounds[other], axis=1)
    close = np.quantile(distances[labels[one] != labels[other]], _CHANCE)
    links, one_background = np.full(len(examples), NO_LINK), 0
    for species in np.unique(labels):
        own = np.flatnonzero(labels == species)
        for part in np.array_split(own, 1 + len(own) // _MOST_CLUSTERED):
            if len(part) > _FEWEST_GROUPS:
                tree = linkage(backgrounds[part], "average")
                clusters = fcluster(tree, close, "distance")
                if clusters.max() == 1:
                    clusters = fcluster(tree, _FEWEST_GROUPS, "maxclust")
                    one_background += 1
                links[rows[part]] = links.max() + clusters
    if one_background:
        log.warning(
            "For %d species, all files share one background, so their scores hold only for that "
            "place. Add recordings from elsewhere.",
            one_background,
        )
    groups = join_links([examples.groups, links])
    if groups.max() + 1 < len(np.unique(examples.groups)):
        log.info(
            "%d files have no author or observation id. Those of one species that share their "
            "background count as one observation.",
            len(rows),
        )
    return groups
