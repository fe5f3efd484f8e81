"""dacombo evaluate"""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from dacombo.cli.file_flags import layout_of
from dacombo.cli.terminal import show, table, tell
from dacombo.core.devices import check_device
from dacombo.tables.accounts import describe_account
from dacombo.tables.exports import read_reviews
from dacombo.tables.labels import label_for_scoring


def run(arguments: Namespace) -> None:
    check_device(arguments.device)
    reviews = read_reviews(arguments.file, layout_of(arguments), needs_labels=True)
    from dacombo.inference import checkpoint
    from dacombo.runs import scores, wording

    model = checkpoint.load(Path(arguments.run), arguments.device, arguments.encoder)
    reviews = label_for_scoring(reviews, model.classes)
    probabilities = model.probabilities(reviews.texts, for_source=arguments.source_domain)
    scored = scores.score(probabilities, scores.one_hot(reviews.labels, model.classes))
    account = {
        "role": "test",
        **reviews.account(**{name: set(keys.tolist()) for name, keys in model.seen.items()}),
    }
    transductive = 2 * len(account["in_pool"]) > len(reviews)
    if arguments.json:
        show(
            json.dumps(
                {
                    **asdict(scored),
                    "classes": model.classes,
                    "transductive": transductive,
                    "file": account,
                }
            )
        )
        return
    tell(*describe_account(account), "")
    show(
        f"accuracy {wording.with_interval(scored)}, in percent with a 95% interval"
        + "; transductive" * transductive,
        f"{wording.beside_majority(scored)}, "
        f"calibration error {wording.percent(scored.calibration_error)}",
        "",
        *table(*wording.confusion(scored, model.classes)),
    )
