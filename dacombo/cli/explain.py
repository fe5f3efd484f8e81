"""dacombo explain"""

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from dacombo.cli.terminal import show, table
from dacombo.core.devices import check_device
from dacombo.core.errors import DacomboError
from dacombo.core.inputs import MAX_TEXT_CHARACTERS, check_length


def run(arguments: Namespace) -> None:
    check_device(arguments.device)
    text = arguments.text
    if text is None and not sys.stdin.isatty():
        text = sys.stdin.read(MAX_TEXT_CHARACTERS + 1)
    if not text or text.isspace():
        raise DacomboError("there is no text to explain; give --text '...' or standard input")
    check_length(text, "the text")
    if arguments.top < 1:
        raise DacomboError(f"--top must be 1 or more, not {arguments.top}")
    from dacombo.inference import checkpoint
    from dacombo.inference.explanation import explain

    found = explain(
        checkpoint.load(Path(arguments.run), arguments.device, arguments.encoder),
        text,
        arguments.top,
    )
    if arguments.json:
        show(json.dumps(asdict(found) | {"view_shares": found.view_shares}))
        return
    views = (
        [name, f"{part:+.2f}", f"{found.view_shares[name]:.0%}"]
        for name, part in found.views.items()
    )
    terms = [
        [f"{part:+.2f}", found.prediction if part > 0 else found.runner_up, term]
        for term, part in found.terms
    ]
    show(
        f"{found.prediction}, with confidence {found.confidence:.2f}"
        + " (lowered, as the model knows few of these words)" * (found.coverage < 1),
        f"Log-odds for {found.prediction} over {found.runner_up}, "
        f"from {found.bias:+.2f} for an empty text"
        + f" and {found.echo:+.2f} to undo self-training on this very text" * bool(found.echo)
        + ":",
        "",
        *table(["view", "log-odds", "share"], views),
        "",
        *(
            table(["log-odds", "towards", "term (* marks a stem)"], terms)
            if terms
            else ["No term of a bow view is in it."]
        ),
    )
