"""Every real sample gives its expected records, with the format found from the content."""

import pytest

from support import SHARED, convrig, needs_shared, records

SAMPLES = [path for folder in ("data", "cases") for path in sorted(SHARED.glob(f"{folder}/**/*.expected.jsonl"))]
# A command whose groups do not divide its channels, and a number that a spreadsheet has rounded.
WITH_A_BAD_LINE = ("miopen_to_ck.tsv", "exponents.csv")
# Its expected file is in order of layer; every other trace's is in order of time.
IN_ANOTHER_ORDER = "resnet18_h100_bf16_train.trace.json.gz"


@needs_shared
@pytest.mark.parametrize("expected", SAMPLES, ids=lambda path: path.name)
def test_sample(expected):
    source = expected.with_name(expected.name.removesuffix(".expected.jsonl"))
    wanted = records(expected.read_text())
    status = 2 if not wanted else 3 if source.name in WITH_A_BAD_LINE else 0
    found = records(convrig("convert", source, status=status).stdout)
    if source.name == IN_ANOTHER_ORDER:
        found, wanted = sorted(found, key=str), sorted(wanted, key=str)
    assert found == wanted
