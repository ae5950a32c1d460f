"""Each format's sample, as people save it, gives the clean file's result or a message that names the cause."""

import gzip
import json
import subprocess

import pytest

from support import PROGRAM, ROOT, convrig, jsonl, record, records

FOLDER = ROOT / "tests" / "data" / "formats"
SAMPLES = [*sorted(FOLDER.glob("*/layers*")), *sorted(FOLDER.glob("torch-trace/*.json"))]
TABLES = [path for path in SAMPLES if path.suffix == ".csv"]
SECOND = {"groups": 2, "input": [9, 12], "filter": [3, 1], "stride": [2, 1], "pad_begin": [1, 0], "pad_end": [1, 0]}


def name_of(path):
    return f"{path.parent.name}/{path.name}"


def wanted(sample):
    extras = {} if sample.parent.name == "ck-dataset" else {"dir": "bwd_weight", "dtype": "f16", "layout": "nhwc"}
    return [record(), record(**SECOND, **extras)]


def each_line(template):
    return lambda text: "".join(template.format(line) + "\n" for line in text.splitlines()).encode()


FORMS = {
    "clean": str.encode,
    "crlf": each_line("{}\r"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf through a terminal": each_line("{}\r\r"),
    "colour": each_line("\x1b[1;32m{}\x1b[0m"),
    "github": each_line("2026-01-31T10:00:00.1234567Z {}"),
    "jenkins": each_line("[2026-01-31T10:00:00.123Z] {}"),
    "blank lines": lambda text: ("\n\n" + text + "\n \n").encode(),
    "title": lambda text: ("Layers of our model\n\n" + text).encode(),
    "fence": lambda text: f"```\n{text}```\n".encode(),
    "quotation": lambda text: b"You wrote:\n" + each_line("> > {}")(text),
    "torchrun": each_line("[rank0]: {}"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("sample", SAMPLES, ids=name_of)
def test_the_same_result(sample, form, tmp_path):
    (tmp_path / "file").write_bytes(FORMS[form](sample.read_text()))
    assert records(convrig("convert", tmp_path / "file").stdout) == wanted(sample)


@pytest.mark.parametrize("flags", [[], ["--from", "miopen"]])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_not_guessed(encoding, flags, tmp_path):
    (tmp_path / "file").write_bytes("MIOpenDriver conv -n 7 -F 1\n".encode(encoding))
    cause = "is UTF-16 text without a byte order mark; save it as UTF-8"
    assert cause in convrig("convert", tmp_path / "file", *flags, status=2).stderr


@pytest.mark.parametrize(("tail", "cause"), [(b"M", "is cut off"), (b"\x00\xdcM\x00", "is damaged")])
def test_broken_utf_16_keeps_what_came_before(tail, cause, tmp_path):
    text = "# \U0001f600\n" * 50_000 + "MIOpenDriver conv -n 7 -F 1\n"
    (tmp_path / "file").write_bytes(text.encode("utf-16") + tail)
    done = convrig("convert", tmp_path / "file", status=3)
    assert f"the UTF-16 text {cause}" in done.stderr
    assert [found["n"] for found in records(done.stdout)] == [7]


@pytest.mark.parametrize("ends", [["\n"], ["\r"], ["\r\n"], ["\n", "\r", "\r\n"]], ids=repr)
def test_every_line_end_counts_one_line_however_far_into_the_file(ends, tmp_path):
    lines = ["epoch"] * 150_000 + ["MIOpenDriver conv -n 7 -F 1", "MIOpenDriver conv -n seven -F 1"]
    (tmp_path / "file").write_bytes("".join(line + ends[i % len(ends)] for i, line in enumerate(lines)).encode())
    assert "file:150002:" in convrig("convert", tmp_path / "file", status=3).stderr


def with_header(change):
    return lambda text: change(text[: text.index("\n")]) + text[text.index("\n") :]


SPREADSHEET_FORMS = {
    "semicolons": lambda text: text.replace(",", ";").replace("12.5", "12,5"),
    "excel's hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "capitals": with_header(str.upper),
    "empty rows": lambda text: text.replace("\n", "\n,,,,\n"),
    "spaces": lambda text: text.replace(",", ", "),
}


@pytest.mark.parametrize("form", SPREADSHEET_FORMS)
@pytest.mark.parametrize("sample", TABLES, ids=name_of)
def test_spreadsheets(sample, form):
    assert records(convrig("convert", "-", stdin=SPREADSHEET_FORMS[form](sample.read_text())).stdout) == wanted(sample)


@pytest.mark.parametrize("sample", SAMPLES, ids=name_of)
def test_a_file_cut_off_anywhere_near_its_end_never_gives_another_problem_silently(sample):
    text = sample.read_text()
    for size in range(len(text) - 100, len(text), 3):
        done = convrig("convert", "-", stdin=text[:size], status=(0, 2, 3))
        if text[size - 1] != "\n" and any(found not in wanted(sample) for found in records(done.stdout)):
            assert "cut off" in done.stderr, text[:size]


@pytest.mark.parametrize("sample", [path for path in SAMPLES if path.suffix == ".json"], ids=name_of)
def test_json_that_is_cut_off_says_so(sample):
    done = convrig("convert", "-", stdin=sample.read_text()[:-40], status=3)
    assert "cut off" in done.stderr


def test_what_the_fuzzer_found():
    # A word that was just "#" was read past its end. `make fuzz` replays the file under the sanitizers.
    assert (
        "lone-hash.csv:"
        in convrig("convert", FOLDER / "shape-csv" / "lone-hash.csv", "--from", "shape-csv", status=2).stderr
    )


def test_an_error_cell_is_no_comment():
    text = (FOLDER / "ck-dataset" / "layers.csv").read_text().replace("\n2,1,", "\n#N/A,1,")
    assert "stdin:2: NDim is '#N/A'" in convrig("convert", "-", stdin=text, status=3).stderr


@pytest.mark.parametrize("text", [json.dumps([record(), record(n=3)]), json.dumps(record(), indent=1) * 2])
def test_records_as_jq_leaves_them(text):
    assert sum(found["count"] for found in records(convrig("convert", "-", stdin=text).stdout)) == 2


def test_a_command_copied_from_a_web_page():
    assert records(convrig("convert", "--cmd", "MIOpenDriver conv\xa0-n\xa07 -F 1").stdout)[0]["n"] == 7


def test_results_count_each_problem_once():
    results = [record(count=3, backend="b", kernel=kernel, status="ok") for kernel in "xyz"]
    assert records(convrig("convert", "-", stdin=jsonl(*results)).stdout) == [record(count=3)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"x" * (17 << 20), "longer than the limit of 16 MiB"),
        (b"MIOpenDriver conv \\\n" + b"-n 1 \\\n" * (3 << 20), "longer than the limit of 16 MiB"),
        (b'{"traceEvents": [' + b'{"a":' * 100_000, "nested deeper than the limit of 256"),
        (b'{"traceEvents": [{"a": "' + b"x" * (40 << 20), "larger than the limit of 16 MiB"),
        (b"PK\x03\x04...", "save the sheet as CSV"),
        (b"SQLite format 3\0", "SQLite"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_named(content, cause):
    done = subprocess.run([PROGRAM, "convert", "-"], input=content, capture_output=True, timeout=60)
    assert (done.returncode, cause in done.stderr.decode()) == (2, True), done.stderr


def test_a_sources_text_stays_text():
    name = '=cmd|"a b"; $(touch x) `id`\n--batch=y'
    source = jsonl(record(name=name, count=2))

    def written(to):
        return convrig("convert", "-", "--to", to, stdin=source).stdout

    assert ",\"'=cmd" in written("csv")
    assert json.loads(convrig("convert", "-", stdin=written("csv")).stdout)["name"] == name
    assert written("benchdnn").endswith('_n"_cmd__a_b_____touch_x___id__--batch_y*2"\n')
    assert written("ck-dataset").splitlines()[-1].split(",")[-1].startswith("'=cmd")
    assert all("touch" not in written(to) for to in ("torch", "paddle", "ck", "miopen", "shape-csv", "ck-json"))


def test_an_output_is_kept_where_nothing_could_be_written(tmp_path):
    (tmp_path / "configs.json").write_text("earlier")
    convrig("convert", "-", "-o", tmp_path / "configs.json", stdin=jsonl(record(dtype="f64")), status=3)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("command", ["convert", "shrink"])
@pytest.mark.parametrize("source", ["logs/a.txt", "link.txt", "logs", "-"])
def test_a_source_is_never_replaced_by_the_output(command, source, tmp_path):
    text = "MIOpenDriver conv -n 1 -c 4 -k 4 -F 1\nMIOpenDriver conv -n 1 -c 4 -k 4 -g 3\n"
    log = tmp_path / "logs" / "a.txt"
    log.parent.mkdir()
    log.write_text(text)
    (tmp_path / "link.txt").symlink_to(log)
    with log.open() as stdin:
        done = subprocess.run([PROGRAM, command, source, "-o", log], stdin=stdin, cwd=tmp_path, capture_output=True)
    assert done.returncode == 2
    assert b"is read here" in done.stderr
    assert log.read_text() == text


def test_an_output_in_a_source_folder_is_not_counted_again_by_a_second_run(tmp_path):
    (tmp_path / "a.jsonl").write_text(jsonl(record()))
    convrig("convert", tmp_path, "-o", tmp_path / "all.jsonl")
    first = (tmp_path / "all.jsonl").read_text()
    convrig("convert", tmp_path, "-o", tmp_path / "all.jsonl", status=2)
    assert (tmp_path / "all.jsonl").read_text() == first


def test_a_compressed_output_is_refused(tmp_path):
    done = convrig("convert", "conv -n 1", "--to", "jsonl", "-o", tmp_path / "out.gz", status=2)
    assert "no compressed files" in done.stderr


@pytest.mark.parametrize("sizes", [[8.0, 8.0], ["8", "8"]])
def test_sizes_as_data_frames_write_them(sizes):
    assert records(convrig("convert", "-", stdin=json.dumps(record(input=sizes)) + "\n").stdout) == [record()]
    assert "input is" in convrig("convert", "-", stdin=json.dumps(record(input=[8.5, 8])) + "\n", status=2).stderr


def test_a_cell_copied_from_a_web_page():
    table = "Shape\nconv\u00a0-n 2\u00a0-c 4 -H 8 -W 8 -k 6 -p 1 -q 1 -F 1\n"
    assert records(convrig("convert", "-", stdin=table).stdout) == [record()]
