"""What became of a file's rows, in words."""

from pathlib import Path
from typing import Any

_LINES_SHOWN = 5


def describe_account(file: dict[str, Any]) -> list[str]:
    left_out = file["read"] - file["used"]
    details = {f"left out, {reason}": lines for reason, lines in file["left_out"].items()} | {
        "repeat an earlier text": file["repeated"],
        "also stand in the source's training data": file["in_source"],
        "also stand in the unlabelled pool (transductive)": file["in_pool"],
    }
    name = Path(file["file"]).name if Path(file["file"]).is_absolute() else file["file"]
    return [
        f"{name} ({file['role']}): {file['read']:,} rows read, "
        f"{file['used']:,} used, {left_out:,} left out",
        *(f"  {remark}" for remark in file["remarks"]),
        *(
            f"  {len(lines):,} {what}: {some_lines(lines)}"
            for what, lines in details.items()
            if lines
        ),
    ]


def some_lines(lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:_LINES_SHOWN]))
    return f"line{'s' * (len(lines) > 1)} {listed}{', ...' * (len(lines) > _LINES_SHOWN)}"
