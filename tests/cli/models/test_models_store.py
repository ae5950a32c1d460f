"""Whole models' results in a store: a report of it never shows a pass that no longer holds."""

import pytest
from model_samples import reference, target, torch_sample

from results import flowing
from support import convrig, rows

WRONG_IF_ASKED = "return (L_x_ + ('{}' in os.environ),)"


def verdicts_in(source, status):
    return [row["verdict"] for row in rows(convrig("report", source, "--format", "jsonl", status=status).stdout)]


@pytest.mark.parametrize("variable", ["DNNL_FAULT", "TORCHINDUCTOR_FAULT", "CPU_FAULT"])
def test_a_librarys_variable_is_a_condition_of_reuse(tmp_path, variable):
    places = (torch_sample(tmp_path / "net", WRONG_IF_ASKED.format(variable)), tmp_path / "ref")
    store = ("--db", tmp_path / "results.db")
    reference(*places)
    target(*places, *store)
    assert "took 1 result from the store" in target(*places, *store, env={"CPU_VISIBLE_DEVICES": "3"}).stderr
    target(*places, *store, env={variable: "1"}, status=1)

    reference(*places, "--resume", env={variable: "1"})
    target(*places, env={variable: "1"})


def test_a_run_that_was_killed_is_not_reported_as_whole(tmp_path):
    torch_sample(tmp_path / "samples/a")
    torch_sample(tmp_path / "samples/b", "if 'VICTIM' in os.environ: kill_convrig()\nreturn (L_x_,)")
    with (tmp_path / "samples/b/model.py").open("a") as code:
        code.write("def kill_convrig():\n")
        code.write("    os.kill(int(open(f'/proc/{os.getppid()}/stat').read().rpartition(')')[2].split()[1]), 9)\n")
    store = tmp_path / "results.db"
    reference(tmp_path / "samples", tmp_path / "ref")
    target(tmp_path / "samples", tmp_path / "ref", "--db", store, env={"VICTIM": "1"}, status=-9)
    assert "The run has no result for 1 model" in flowing(convrig("report", store, status=3).stdout)
    assert "1 model planned and never run" in convrig("merge", store, "-o", tmp_path / "copy.db").stderr
    target(tmp_path / "samples", tmp_path / "ref", "--db", store)
    assert verdicts_in(store, status=0) == ["pass", "pass"]


def test_results_under_two_sets_of_variables_are_not_reported_as_one_run(tmp_path):
    for name in "ab":
        torch_sample(tmp_path / "samples" / name)
    arguments = (tmp_path / "samples", tmp_path / "ref", "--db", tmp_path / "results.db")
    reference(*arguments[:2])
    target(*arguments)
    assert "not of one run" not in flowing(convrig("report", arguments[-1]).stdout)
    target(*arguments, "--shard", "1/2", env={"DNNL_OTHER": "1"})
    assert "not of one run" in flowing(convrig("report", arguments[-1]).stdout)


def test_namesakes_from_two_runs_are_each_kept_once(tmp_path):
    first = torch_sample(tmp_path / "vision/net", WRONG_IF_ASKED.format("FAULT"))
    store = ("--db", tmp_path / "results.db")
    for sample in (first, torch_sample(tmp_path / "audio/net")):
        reference(sample, tmp_path / "ref")
        target(sample, tmp_path / "ref", *store, env={"FAULT": "1"}, status=1 if sample == first else 0)
    assert verdicts_in(store[1], status=1) == ["wrong", "pass"]
    target(first, tmp_path / "ref", *store, "--rerun")
    assert verdicts_in(store[1], status=0) == ["pass", "pass"]


@pytest.mark.parametrize("broken", ["weight_meta.py", "graph_net.json"])
def test_a_sample_that_no_longer_loads_is_not_reported_as_passing(tmp_path, broken):
    arguments = (torch_sample(tmp_path / "net"), tmp_path / "ref", "--db", tmp_path / "results.db")
    reference(*arguments[:2])
    target(*arguments)
    file = tmp_path / "net" / broken
    whole = file.read_text()
    file.write_text("class (")
    target(*arguments, status=3)
    assert verdicts_in(tmp_path / "results.db", status=3) == ["not_comparable"]
    file.write_text(whole)
    target(*arguments)
    assert verdicts_in(tmp_path / "results.db", status=0) == ["pass"]


def test_a_resumed_runs_log_can_be_appended(tmp_path):
    places = (torch_sample(tmp_path / "net", WRONG_IF_ASKED.format("FAULT")), tmp_path / "ref")
    reference(*places)
    log = tmp_path / "log"
    log.write_text("".join(target(*places, "--db", tmp_path / "results.db").stderr for _ in range(2)))
    assert verdicts_in(log, status=0) == ["pass"]
    log.write_text(log.read_text() + target(*places, env={"FAULT": "1"}, status=1).stderr)
    assert "has differing results for 'net'" in convrig("report", log, status=1).stderr
