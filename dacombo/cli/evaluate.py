"""dacombo evaluate"""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dacombo.cli.file_flags import layout_of
from dacombo.cli.terminal import show, table, tell
from dacombo.core.devices import check_device
from dacombo.inference.file_scoring import Scorer
from dacombo.tables.accounts import describe_account
from dacombo.tables.decoding import STANDARD_INPUT
from dacombo.tables.exports import read_reviews
from dacombo.tables.labels import label_for_evaluation
from dacombo.tables.readers import existing_file


def run(arguments: Namespace) -> None:
    check_device(arguments.device)
    if arguments.file != STANDARD_INPUT:
        existing_file(arguments.file)
    scorer = Scorer(Path(arguments.run), layout_of(arguments), arguments.device, arguments.encoder)
    model, layout = scorer.load()
    import numpy as np

    from dacombo.runs import scores, wording

    reviews = read_reviews(arguments.file, layout, "needed")
    reviews, groups = label_for_evaluation(reviews, model.classes, arguments.three_classes)
    classes = list(groups)
    own = model.probabilities(reviews.texts, for_source=arguments.source_domain)
    summed = np.column_stack([own[:, members].sum(1) for members in groups.values()])
    scored = scores.score(
        summed / summed.sum(1, keepdims=True), scores.one_hot(reviews.labels, classes)
    )
    trained_on = {*model.seen["source"].tolist(), *model.seen["labelled"].tolist()}
    account = {
        "role": "test",
        **reviews.account(**{"source": trained_on, "pool": set(model.seen["pool"].tolist())}),
    }
    transductive = 2 * len(account["in_pool"]) > len(reviews)
    if arguments.json:
        by_class = {"classes": classes, "precision": scored.precision, "recall": scored.recall}
        about = {"transductive": transductive, "file": _counted(account)}
        show(json.dumps(asdict(scored) | by_class | about))
        return
    tell(*describe_account(account), "")
    show(
        f"accuracy {wording.with_interval(scored)}, in percent with a 95% interval"
        + "; transductive" * transductive,
        f"{wording.beside_majority(scored)}, "
        f"calibration error {wording.percent(scored.calibration_error)}",
        "",
        *table(*wording.by_class(scored, classes)),
        "",
        *table(*wording.confusion(scored, classes)),
    )


def _counted(account: dict[str, Any]) -> dict[str, Any]:
    """The account with a count in place of each list of lines."""
    counts = {key: len(account[key]) for key in ("repeated", "in_source", "in_pool")}
    left_out = {reason: len(lines) for reason, lines in account["left_out"].items()}
    return account | counts | {"left_out": left_out}
