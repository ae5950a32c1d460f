"""Every real sample gives its expected records, with the format found from the content."""

import pytest

from support import SHARED, convrig, needs_shared, records

SAMPLES = sorted(SHARED.glob("data/**/*.expected.jsonl"))
# One of its commands has channels that the groups do not divide.
WITH_A_BAD_LINE = "miopen_to_ck.tsv"
# Its expected file is in order of layer; every other trace's is in order of time.
IN_ANOTHER_ORDER = "resnet18_h100_bf16_train.trace.json.gz"


@needs_shared
@pytest.mark.parametrize("expected", SAMPLES, ids=lambda path: path.name)
def test_sample(expected):
    source = expected.with_name(expected.name.removesuffix(".expected.jsonl"))
    wanted = records(expected.read_text())
    status = 2 if not wanted else 3 if source.name == WITH_A_BAD_LINE else 0
    found = records(convrig("convert", source, status=status).stdout)
    if source.name == IN_ANOTHER_ORDER:
        found, wanted = sorted(found, key=str), sorted(wanted, key=str)
    assert found == wanted
