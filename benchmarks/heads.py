"""The two solvers, and DANN. Run: DACOMBO_DATA=... python benchmarks/heads.py [section ...]

With DACOMBO_SPLIT=dev, only train files are scored, and `dann` also tries the neighbours of its
settings. Blitzer has no split, so nothing is tuned on it.
"""

from itertools import product

from common import print_table, run_sections
from trials import TUNING, amazon, mean, trials, worst_loss

from dacombo.config import Settings, read_config

WEBIS = {"Webis English": ("webis", "en"), "Webis Japanese": ("webis", "ja")}
DANN_NEIGHBOURS = {
    "domain_weight": (0.03, 0.3, 1.0),
    "learning_rate": (0.003, 0.03),
    "epochs": (30,),
    "dropout": (0.5,),
    "hidden_units": (50,),
    "penalty": (0.01, 0.5),
}


def solvers():
    """Both heads with adaptation, and all else at its default."""
    heads, rows = ("logistic", "mlp"), []
    variants = {
        (head, solver): {"head": head, "solver": solver}
        for head, solver in product(heads, ("lbfgs", "adam"))
    }
    for name, corpus in WEBIS.items():
        found = trials(amazon(*corpus), variants)
        for head in heads:
            lbfgs, adam = found[head, "lbfgs"], found[head, "adam"]
            errors = " / ".join(mean(of, "calibration_error") for of in (lbfgs, adam))
            worst = worst_loss(adam, lbfgs, "accuracy")
            rows.append([name, head, mean(lbfgs), mean(adam), worst, errors])
    header = ["", "head", "L-BFGS", "Adam", "Adam's worst pair", "calibration error"]
    print_table("Solvers", header, rows)


def dann():
    corpora = WEBIS if TUNING else WEBIS | {"Blitzer": ("blitzer", "en")}
    variants = {"DANN": {}, "the same, without the domain loss": {"domain_weight": 0.0}}
    if TUNING:
        for key, values in DANN_NEIGHBOURS.items():
            variants |= {f"{key} = {value}": {key: value} for value in values}
    settings = Settings(**read_config("dann")).validated()
    by_corpus = [trials(amazon(*corpus), variants, settings) for corpus in corpora.values()]
    rows = ([name, *(mean(found[name]) for found in by_corpus)] for name in variants)
    print_table("DANN", ["", *corpora], rows)


if __name__ == "__main__":
    run_sections(__doc__, {"solvers": solvers, "dann": dann})
