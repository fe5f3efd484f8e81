"""Past a limit a file is refused quickly, and below it memory stays small."""

import gzip
import sys
from pathlib import Path

import pytest
from helpers import python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
READ_UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from dacombo import DacomboError
from dacombo.tables.exports import read_reviews
from dacombo.tables.layout import Layout
try:
    print(len(read_reviews(sys.argv[1], Layout(), "optional")), "rows")
except DacomboError as error:
    print(error)
assert not {"numpy", "pyarrow", "torch"} & sys.modules.keys()
"""


@pytest.mark.parametrize(
    ("name", "opening", "piece", "count", "expected"),
    [
        ("a.csv.gz", "text\n", "a review\n" * 600_000, 1000, "2,000,000,000 bytes"),
        ("a.csv.gz", "", "a," * 500_000, 60, "limit"),
        ("a.csv.gz", "text\n" + "a\n" * 200, "a" * 1_000_000, 60, "10,000,000 characters"),
        ("a.csv.gz", 'text\n"', "a review\n" * 100_000, 60, "line 2: a quote stays open"),
        ("a.csv.gz", "text", ",a" * 20_000, 1, "16,384 columns"),
        ("a.json.gz", '{"text": "', "a" * 1_000_000, 200, "64,000,000 characters"),
        ("a.csv.gz", "text,side\n", f"good,{'a' * 200_000}\n", 3000, "3000 rows"),
        ("a.jsonl.gz", "", f'{{"text": "good", "side": "{"a" * 200_000}"}}\n', 3000, "3000 rows"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_huge_file_fits_under_a_memory_cap(name, opening, piece, count, expected):
    Path(name).write_bytes(gzip.compress(opening.encode()) + gzip.compress(piece.encode()) * count)
    assert expected in python("-c", READ_UNDER_A_CAP, name)
