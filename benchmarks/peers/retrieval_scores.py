"""MRR and MAP from files in TREC's format, by pytrec_eval or ranx."""

import sys
from pathlib import Path
from statistics import mean


def pytrec_eval(run, truth):
    import pytrec_eval

    with Path(run).open() as run_lines, Path(truth).open() as truth_lines:
        qrels, answers = pytrec_eval.parse_qrel(truth_lines), pytrec_eval.parse_run(run_lines)
    scores = pytrec_eval.RelevanceEvaluator(qrels, {"recip_rank", "map"}).evaluate(answers)
    return [mean(query[name] for query in scores.values()) for name in ("recip_rank", "map")]


def ranx(run, truth):
    import ranx

    qrels, answers = ranx.Qrels.from_file(truth, kind="trec"), ranx.Run.from_file(run, kind="trec")
    return list(ranx.evaluate(qrels, answers, ["mrr", "map"]).values())


if __name__ == "__main__":
    print(*{"pytrec_eval": pytrec_eval, "ranx": ranx}[sys.argv[1]](*sys.argv[2:]))
