import numpy as np

from lifeclef.learn.member_choice import choose_members

LABELS = np.arange(300) % 5


def member(gap, seed):
    return np.random.default_rng(seed).normal(size=(300, 5)) + gap * np.eye(5)[LABELS]


def test_only_members_that_help_are_fused():
    scores = {"useless": member(0, 0), "fair": member(1.2, 1), "good": member(2, 2)}
    scores["echo"] = scores["good"] + member(0, 3)
    shares = choose_members(scores, LABELS, np.arange(300))
    assert list(shares) == ["good", "fair"]
    assert shares["fair"] in (0.4, 0.8)  # the exact weight is 1.2 / 2
