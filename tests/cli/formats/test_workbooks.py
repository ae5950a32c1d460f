"""Workbooks, and zip archives that are none or are past a limit."""

import io
import zipfile

import pytest
from workbooks import cell, row, workbook

from support import convrig, record, records, rows

HEADER = row("n", "c", "k", "input size", "kernel", "pad")
LAYER = row(2, 4, 6, 8, 3, 1)


@pytest.fixture
def read(tmp_path):
    def run(content, *flags, status=0):
        (tmp_path / "book").write_bytes(content)
        return convrig("convert", "book", *flags, cwd=tmp_path, status=status)

    return run


def test_a_cell_counts_by_its_value_wherever_the_table_starts(read):
    strings = ["<r><t>ba</t></r><r><t>tch</t></r><rPh><t>x</t></rPh>", '<t>"a, b"</t>']
    header = row(cell(0, "AB3", "s"), "c", "k", "input size", "kernel", "pad", "name", "transposed", number=3)
    layer = row(
        cell(2, "AB7"),
        "<c><f>2*2</f><v>4</v></c>",
        cell("1.02E3", kind="n"),
        "8x8",
        3,
        1,
        cell(1, kind="s"),
        cell(0, kind="b"),
        number=7,
    )
    done = read(workbook({"Net": row("Our layers") + header + layer}, strings), "--origin")
    assert rows(done.stdout) == [record(k=1020, name='"a, b"', origin="book[Net]:7")]


def test_each_sheet_is_a_source_of_its_own(read):
    commands = row("Count", "Command") + row(3, "conv -n 2 -c 4 -H 8 -W 8 -k 7 -p 1 -q 1 -F 1")
    sheets = {"Notes": row("Version", 3), "Net": HEADER + LAYER, "Old": HEADER + LAYER, "AMD": commands, "Empty": ""}
    done = read(workbook(sheets, hidden=["Old"]))
    assert records(done.stdout) == [record(), record(k=7, count=3)]
    assert "skipped: book[Notes] holds no convolution" in done.stderr
    assert "skipped: book[Old] is hidden" in done.stderr


def test_a_formula_without_a_value_is_named(read):
    done = read(workbook({"Net": HEADER + LAYER + row(2, "<c><f>B2*2</f><v></v></c>", 6, 8, 3, 1)}), status=3)
    assert "book[Net]:3: c is '=B2*2'" in done.stderr


def test_a_formulas_zero_counts_only_once_it_was_calculated(read):
    sheets = {"Net": HEADER + row(2, 4, 6, 8, 3, "<c><f>E2-3</f><v>0</v></c>")}
    assert records(read(workbook(sheets)).stdout) == [record(pad_begin=[0, 0], pad_end=[0, 0])]
    assert "pad is '=E2-3'" in read(workbook(sheets, settings='<calcPr fullCalcOnLoad="1"/>'), status=2).stderr


def other_archive():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("notes.txt", "text")
    return packed.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (other_archive, "no .xlsx workbook"),
        (lambda: workbook({"Net": HEADER + LAYER})[:-30], "damaged or cut off"),
        (lambda: workbook({"Net": HEADER + LAYER}, packing=zipfile.ZIP_STORED).replace(b">8<", b">9<"), "damaged"),
        (lambda: workbook({"Net": "<row>"}), "is damaged: mismatched tag"),
        (lambda: workbook({"Net": row(cell(5, kind="s"))}), "a cell's text is missing"),
        (lambda: workbook({"Net": " " * (65 << 20)}), "unpacks to more than the limit of 64 MiB"),
        (lambda: workbook({"Net": "<a>" * 100}), "nested deeper than the limit of 64"),
        (lambda: workbook({"Net": f'<a b="{"c" * (2 << 20)}"/>'}), "longer than the limit of 1 MiB"),
        (lambda: workbook({"Net": row(1, number=10**9)}), "more rows than the limit"),
        (lambda: workbook({"Net": row(cell(1, "XFD1")) * 5000}), "cells hold more than the limit"),
        (lambda: workbook({"Net": row(cell(0, kind="s")) * 100}, [f"<t>{'a' * 900_000}</t>"]), "cells hold more than"),
        (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(100), "save it as a plain .xlsx"),
    ],
    ids=range(12),
)
def test_what_cannot_be_read_is_named(make, cause, read):
    assert cause in read(make(), status=2).stderr
