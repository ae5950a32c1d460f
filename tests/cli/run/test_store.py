"""--db, resuming, shards and merge."""

import contextlib
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time

import pytest
from sweep_support import (
    CK,
    MIOPEN,
    MIOPEN_ONCE,
    STAND_INS,
    Family,
    calls_in,
    problem_of,
    query,
    small_problems,
    wait_for,
    workload,
)

from results import flowing
from results import row as exact_row
from results import wrong as wrong_row
from support import BUILD, PROGRAM, convrig, jsonl, record, records, rows

ONEDNN = ("--backend", "onednn", "--device", "cpu", "--kernel", "default")


class Sweep:
    def __init__(self, folder, problems):
        self.store = folder / "results.db"
        self.arguments = ("run", workload(folder, problems), "--db", self.store, "--format", "jsonl")
        self.calls = folder / "calls"

    def run(self, *arguments, status=0, **variables):
        """How many times a stand-in was started."""
        self.calls.unlink(missing_ok=True)
        env = {"STAND_IN_CALLS": str(self.calls), **variables}
        self.done = convrig(*self.arguments, *arguments, status=status, env=env)
        return len(calls_in(self.calls))


def stored_rows(store, status=0):
    return rows(convrig("report", store, "--format", "jsonl", status=status).stdout)


def test_a_second_run_does_only_what_is_missing(tmp_path):
    sweep = Sweep(tmp_path, small_problems(5))
    assert sweep.run(*CK, "--end", 2) == 2
    assert sweep.run(*CK) == 3
    whole = sweep.done.stdout
    assert sweep.run(*CK) == 0
    assert sweep.done.stdout == whole
    assert stored_rows(sweep.store) == rows(whole)
    sweep.run(*CK, *MIOPEN)
    commands = [call["arguments"] for call in calls_in(sweep.calls)]
    assert ({words[0] for words in commands}, len({words[2] for words in commands})) == ({"conv"}, 5)
    assert sweep.run(*CK, "--rerun") == 5
    assert len(query(sweep.store, "SELECT * FROM results WHERE best")) == 10
    assert [path.name for path in tmp_path.glob("results.db*")] == ["results.db"]


def test_a_stored_failure_still_fails_the_run_until_it_is_retried(tmp_path):
    sweep = Sweep(tmp_path, small_problems(3))
    sweep.run(*CK, "--end", 1, status=1, STAND_IN_FAILS="1")
    assert sweep.run(*CK, status=1) == 2
    assert sweep.run(*CK, "--retry-failed") == 1


@pytest.mark.parametrize(
    ("flags", "variables", "calls"),
    [
        ((), {"CK_LOGGING": "1"}, 1),
        ((), {"MIOPEN_FIND_MODE": "1"}, 1),
        (("--no-verification",), {}, 1),
        (("--split-k", 2), {}, 1),
        (("--kernel", "Slow*"), {}, 1),
        (("--timeout", 99), {"UNRELATED": "1"}, 0),
    ],
)
def test_other_settings_are_measured_anew(tmp_path, flags, variables, calls):
    sweep = Sweep(tmp_path, [record()])
    sweep.run(*CK)
    assert sweep.run(*CK, *flags, **variables) == calls
    assert sweep.run(*CK) == 0


def test_a_rebuilt_profiler_is_measured_anew_and_a_moved_one_is_not(tmp_path):
    sweep = Sweep(tmp_path, [record()])
    sweep.run(*CK)
    copy = shutil.copytree(STAND_INS, tmp_path / "bin") / "ckProfiler"
    assert sweep.run(*CK, "--profiler-path", copy) == 0
    copy.write_text(copy.read_text() + "# rebuilt\n")
    assert sweep.run(*CK, "--profiler-path", copy) == 1
    assert query(sweep.store, "SELECT latest FROM results WHERE best ORDER BY finished") == [
        {"latest": 0},
        {"latest": 1},
    ]


def test_the_view_has_the_rows_that_run_printed(tmp_path):
    sweep = Sweep(tmp_path, [record(name="it's\"; --", count=3)])
    sweep.run(*MIOPEN_ONCE)
    (printed,) = rows(sweep.done.stdout)
    (stored,) = query(sweep.store, "SELECT * FROM results")
    for key, value in printed.items():
        as_stored = str(value).replace(" ", "") if isinstance(value, list) else value
        assert stored[key] == (pytest.approx(value, rel=1e-5) if isinstance(value, float) else as_stored), key


@pytest.mark.parametrize("kind", ["text", "theirs", "newer"])
def test_another_file_is_refused_untouched(tmp_path, kind):
    sweep = Sweep(tmp_path, [record()])
    if kind == "text":
        sweep.store.write_text("notes\n")
    elif kind == "theirs":
        query(sweep.store, "CREATE TABLE results (x)")
    else:
        sweep.run(*CK)
        query(sweep.store, "PRAGMA user_version = 99")
    before = sweep.store.read_bytes()
    assert sweep.run(*CK, "--rerun", status=2) == 0
    assert ("newer convrig" if kind == "newer" else "not a convrig store") in sweep.done.stderr
    convrig("merge", sweep.store, "-o", tmp_path / "merged.db", status=2)
    assert sweep.store.read_bytes() == before
    assert [path.name for path in tmp_path.glob("*.db*")] == ["results.db"]


def test_a_file_that_cannot_grow_is_an_error_and_loses_nothing(tmp_path):
    sweep = Sweep(tmp_path, small_problems(200))
    done = subprocess.run(
        [PROGRAM, *sweep.arguments, *ONEDNN],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "results.db: " in done.stderr) == (2, True), done.stderr
    kept = stored_rows(sweep.store)
    assert 0 < len(kept) < 200
    assert rows(done.stdout)[: len(kept)] == kept
    sweep.run(*ONEDNN)
    assert rows(sweep.done.stdout)[: len(kept)] == kept


def test_a_full_disk_is_an_error_and_the_store_stays_readable(tmp_path):
    (tmp_path / "disk").mkdir()
    private_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=600k tmpfs disk"
    if subprocess.run([*private_disk, mount], cwd=tmp_path, capture_output=True).returncode != 0:
        pytest.skip("cannot mount a small disk here")
    script = f"""{mount}
        "$0" run workload.jsonl --db disk/results.db --format jsonl "$@" >printed; echo $? >status
        cat /dev/zero >disk/rest
        "$0" report disk/results.db --format jsonl"""
    workload(tmp_path, small_problems(200))
    command = [*private_disk, script, PROGRAM, *ONEDNN]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ((tmp_path / "status").read_text(), "disk is full" in done.stderr) == ("2\n", True), done.stderr
    kept = rows(done.stdout)
    assert kept
    assert rows((tmp_path / "printed").read_text())[: len(kept)] == kept


def test_a_reader_does_not_hold_up_a_sweep(tmp_path):
    sweep = Sweep(tmp_path, small_problems(20))
    with Family() as family:
        running = family.start(*sweep.arguments, *MIOPEN_ONCE, env={"STAND_IN_SECONDS": "0.05"})
        running.stdout.readline()
        assert stored_rows(sweep.store)
        assert running.wait(60) == 0


def test_merged_shards_hold_exactly_the_problems_of_an_unsharded_run(tmp_path):
    source = workload(tmp_path, [problem | {"count": 2} for problem in small_problems(23)])
    arguments = ("run", source, "--training", *ONEDNN)
    convrig(*arguments, "--db", tmp_path / "whole.db")
    (tmp_path / "shards").mkdir()
    shards = [tmp_path / "shards" / f"{index}.db" for index in (1, 2, 3, 4)]
    for index, shard in enumerate(shards, 1):
        convrig(*arguments, "--shard", f"{index}/4", "--db", shard)
    assert sorted(len(stored_rows(shard)) for shard in shards) == [17, 17, 17, 18]

    merged = tmp_path / "merged.db"
    assert "took 69 new results" in convrig("merge", *shards, "-o", merged).stderr
    once = stored_rows(merged)
    assert "took 0 new results" in convrig("merge", merged, tmp_path / "shards", shards[0], "-o", merged).stderr
    assert stored_rows(merged) == once

    def essence(results):
        return sorted((problem_of(row), row["kernel"], row["verdict"], row["digest"]) for row in results)

    assert essence(once) == essence(stored_rows(tmp_path / "whole.db"))
    assert "69 problems from" in convrig(*arguments, "--db", merged).stderr


def test_printed_rows_can_be_merged_but_are_never_reused(tmp_path):
    sweep = Sweep(tmp_path, small_problems(3))
    for index, kind in ((1, "jsonl"), (2, "csv")):
        done = convrig("run", tmp_path / "workload.jsonl", *CK, "--shard", f"{index}/2", "--format", kind)
        (tmp_path / f"part.{kind}").write_text(done.stdout)
    for taken in (3, 0):
        assert f"took {taken} new" in convrig("merge", *tmp_path.glob("part.*"), "-o", sweep.store).stderr
    merged = sorted(map(str, stored_rows(sweep.store)))
    assert sweep.run(*CK) == 3
    assert merged == sorted(map(str, rows(sweep.done.stdout)))


def test_more_shards_than_problems_leave_some_empty(tmp_path):
    source = workload(tmp_path, [record()])
    for index in (1, 2):
        convrig("run", source, *MIOPEN_ONCE, "--shard", f"{index}/2", "--db", tmp_path / f"{index}.db")
    assert "holds 1 problem" in convrig("merge", tmp_path / "1.db", tmp_path / "2.db", "-o", tmp_path / "all.db").stderr


def test_a_damaged_shard_costs_the_others_nothing(tmp_path):
    sweep = Sweep(tmp_path, small_problems(2))
    sweep.run(*MIOPEN_ONCE)
    (tmp_path / "cut.db").write_bytes(sweep.store.read_bytes()[:9000])
    done = convrig(
        "merge", tmp_path / "cut.db", tmp_path / "absent.db", sweep.store, "-o", tmp_path / "all.db", status=3
    )
    assert done.stderr.count("left out") == 2
    assert stored_rows(tmp_path / "all.db") == rows(sweep.done.stdout)


def test_several_workers_on_one_device_do_each_problem_once(tmp_path):
    problems = small_problems(60)
    sweep = Sweep(tmp_path, problems)
    sweep.run(*ONEDNN, "--device", "cpu,cpu,cpu")
    assert records(sweep.done.stdout) == problems
    assert stored_rows(sweep.store) == rows(sweep.done.stdout)


def kill_at(family, running, moment, victim):
    """False if the sweep ended first."""
    lines, seconds = moment
    for _ in range(lines):
        running.printed += running.stdout.readline()
    time.sleep(seconds)
    if victim == "supervisor":
        running.kill()
        return running.wait() == -signal.SIGKILL
    wait_for(lambda: running.poll() is not None or family.members("\0worker"))
    for pid in family.members("\0worker"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
            return True
    return False


@pytest.mark.parametrize(
    ("victim", "devices"), [("supervisor", "cpu"), ("supervisor", "cpu,cpu"), ("worker", "cpu"), ("worker", "cpu,cpu")]
)
def test_sigkill_at_seeded_moments_loses_and_doubles_nothing(tmp_path, victim, devices):
    """25 kills a case. A moment is a number of new rows and then a delay, so it falls in the sweep on any machine."""
    chance = random.Random(f"{victim} {devices}")
    problems = small_problems(40)
    sweep = Sweep(tmp_path, problems)
    arguments = (*sweep.arguments, *ONEDNN, "--device", devices)
    kills = 0
    while kills < 25:
        seen = {}
        for is_last in (False, False, False, False, False, True):
            with Family() as family:
                running = family.start(*arguments, stderr=subprocess.DEVNULL)
                running.printed = ""
                is_early = chance.random() < 0.25
                moment = (
                    (0, chance.uniform(0, 0.03))
                    if is_early
                    else (len(seen) + chance.randrange(1, 5), chance.uniform(0, 0.003))
                )
                if not is_last:
                    kills += kill_at(family, running, moment, victim)
                printed = running.printed + running.stdout.read()
                running.wait()
                family.assert_gone()
            # What was printed had been committed, and what was stored never changes.
            stored = stored_rows(sweep.store, status=(0, 2)) if sweep.store.exists() else []
            by_problem = {problem_of(row): row for row in stored}
            assert len(by_problem) == len(stored)
            for row in [*seen.values(), *rows(printed[: printed.rfind("\n") + 1])]:
                assert by_problem[problem_of(row)] == row
            seen = by_problem
            if running.returncode == 0:
                break
        assert running.returncode == 0
        assert list(seen) == [problem_of(problem) for problem in problems]
        assert {(row["status"], row["verdict"]) for row in seen.values()} == {("ok", "exact")}
        assert query(sweep.store, "PRAGMA integrity_check") == [{"integrity_check": "ok"}]
        assert len(query(sweep.store, "SELECT 1 FROM results")) == len(problems)
        sweep.store.unlink()


def test_going_back_to_earlier_conditions_makes_their_results_the_latest_again(tmp_path):
    sweep = Sweep(tmp_path, small_problems(2))
    sweep.run(*CK, status=1, STAND_IN_FAILS="1")
    first = rows(sweep.done.stdout)
    sweep.run(*CK, CK_VARIANT="other")
    convrig("report", sweep.store)
    assert sweep.run(*CK, status=1) == 0
    assert stored_rows(sweep.store, status=1) == first


def test_an_unchecked_run_does_not_hide_a_wrong_result_of_the_same_build(tmp_path):
    sweep = Sweep(tmp_path, [record()])
    sweep.run(*CK, status=1, STAND_IN_FAILS="1")
    wrong = [row for row in rows(sweep.done.stdout) if row["verdict"] == "wrong"]
    sweep.run(*CK, "--no-verification")
    assert [row for row in stored_rows(sweep.store, status=1) if row["kernel"] == wrong[0]["kernel"]] == wrong
    convrig("report", sweep.store, status=1)
    sweep.run(*CK, "--exhaustive")
    convrig("report", sweep.store, status=0)


def test_a_plain_run_does_not_hide_what_an_exhaustive_one_found(tmp_path):
    sweep = Sweep(tmp_path, [record()])
    sweep.run(*CK, "--exhaustive", status=1, STAND_IN_FAILS="1")
    sweep.run(*CK)
    convrig("report", sweep.store, status=1)


def test_merged_rows_do_not_revive_a_failure_of_a_build_that_was_replaced(tmp_path):
    sweep = Sweep(tmp_path, [record()])
    sweep.run(*CK, "--exhaustive", status=1, STAND_IN_FAILS="1", CK_BUILD="old")
    sweep.run(*CK, CK_BUILD="new")
    (tmp_path / "new.jsonl").write_text(sweep.done.stdout)
    convrig("merge", tmp_path / "new.jsonl", "-o", sweep.store)
    convrig("report", sweep.store, status=0)


def test_an_unchecked_run_does_not_hide_a_crash_of_a_checked_one(tmp_path):
    sweep = Sweep(tmp_path, [record()])
    sweep.run(*CK, status=3, STAND_IN_REPLAY="/dev/null", STAND_IN_EXIT="crash")
    sweep.run(*CK, "--no-verification")
    assert "crashed" in {row["status"] for row in stored_rows(sweep.store)}
    sweep.run(*CK, "--retry-failed")
    assert "crashed" not in {row["status"] for row in stored_rows(sweep.store)}


def test_a_narrower_run_does_not_hide_a_crash(tmp_path):
    faults = ("--plugin", BUILD / "test-plugins" / "faults_cpu.so", "--backend", "faults", "--device", "cpu")
    sweep = Sweep(tmp_path, [record()])
    sweep.run(*faults, "--kernel", "crashes", status=3)
    sweep.run(*faults, "--kernel", "good")
    assert {row["kernel"]: row["status"] for row in stored_rows(sweep.store)} == {"good": "ok", "crashes": "crashed"}


@pytest.mark.parametrize("later_by", [0, 60])
def test_merged_rows_of_a_narrower_run_do_not_hide_a_wrong_result(tmp_path, later_by):
    full, narrow = tmp_path / "full.jsonl", tmp_path / "narrow.jsonl"
    full.write_text(jsonl(exact_row(), wrong_row()))
    narrow.write_text(jsonl(exact_row(time_us=90)))
    os.utime(full, (0, 1000))
    os.utime(narrow, (0, 1000 + later_by))
    reports = set()
    for name, files in (("a.db", (full, narrow)), ("b.db", (narrow, full))):
        convrig("merge", *files, "-o", tmp_path / name)
        reports.add(convrig("report", tmp_path / name, "--format", "jsonl", status=1).stdout)
    assert len(reports) == 1


def test_a_store_that_is_half_of_one_build_and_half_of_another_says_so(tmp_path):
    sweep = Sweep(tmp_path, small_problems(2))
    sweep.run(*CK)
    sweep.run(*CK, "--end", 1, "--no-verification")
    assert "not of one build" not in convrig("report", sweep.store).stderr
    sweep.run(*CK, "--end", 1, CK_VARIANT="other")
    for command in (("report", sweep.store), ("compare", sweep.store, sweep.store, "--format", "md")):
        assert "they differ in CK_VARIANT." in flowing(convrig(*command).stdout)


def test_an_unfinished_sweep_passes_neither_a_comparison_nor_a_report(tmp_path):
    sweep = Sweep(tmp_path, small_problems(3))
    sweep.run(*CK)
    cut = shutil.copy(sweep.store, tmp_path / "cut.db")
    with contextlib.closing(sqlite3.connect(cut)) as connection, connection:
        connection.execute("DELETE FROM trials WHERE subject > 1")
    assert "did not reach 2 problems" in flowing(convrig("compare", sweep.store, cut, status=3).stdout)
    assert "left out: of the results: the rest of a sweep" in convrig("report", cut, status=3).stderr


@pytest.mark.parametrize("order", ["wrong first", "right first", "wrong in the output"])
def test_merge_says_when_a_later_result_replaces_a_wrong_one_and_keeps_it_in_the_view(tmp_path, order):
    source, earlier, later = workload(tmp_path, [record()]), tmp_path / "earlier.db", tmp_path / "later.db"
    convrig("run", source, *CK, "--db", earlier, status=1, env={"STAND_IN_FAILS": "1"})
    convrig("run", source, *CK, "--db", later)
    assert "replace" not in convrig("merge", earlier, "-o", tmp_path / "copy.db").stderr
    wrong = query(earlier, "SELECT kernel, 0 AS latest FROM results WHERE verdict = 'wrong'")
    merged = earlier if order == "wrong in the output" else tmp_path / "merged.db"
    inputs = [later, earlier] if order == "right first" else [earlier, later]
    said = convrig("merge", *inputs, "-o", merged).stderr
    assert f"later results replace {len(wrong)} wrong result" in said
    assert f"{wrong[0]['kernel']} was wrong on fwd f32 nchw n2 4>6 8x8 f3x3 p1 in {earlier}" in said
    assert "took 0 new" in convrig("merge", *inputs, "-o", merged).stderr
    assert stored_rows(merged) == stored_rows(later)
    assert query(merged, "SELECT kernel, latest FROM results WHERE verdict = 'wrong'") == wrong


def test_a_narrower_run_says_that_it_hides_a_full_one_and_a_mistyped_one_hides_nothing(tmp_path):
    sweep, onednn = Sweep(tmp_path, small_problems(2)), ONEDNN[:4]
    sweep.run(*onednn, "--kernel", "tpyo", status=3)
    sweep.run(*onednn)
    full = stored_rows(sweep.store)
    for mistyped in ("tpyo", "tyop"):
        sweep.run(*onednn, "--kernel", mistyped, status=3)
        assert "matches none" in sweep.done.stderr
        assert stored_rows(sweep.store) == full
    for narrower in (("--kernel", "default"), ("--kernel", "default"), ("--no-verification",)):
        sweep.run(*onednn, *narrower)
        assert "on 2 problems, reports of" in sweep.done.stderr
        sweep.run(*onednn)
        assert "2 problems from" in sweep.done.stderr
        assert "warning" not in sweep.done.stderr
        assert stored_rows(sweep.store) == full


def test_a_store_is_a_source_and_never_an_output_to_replace(tmp_path):
    problems = [record(count=3), record(dir="bwd_data")]
    sweep = Sweep(tmp_path, problems)
    sweep.run(*CK)
    assert records(convrig("convert", sweep.store).stdout) == problems
    assert records(convrig("convert", sweep.store, "--bwd-data-only").stdout) == problems[1:]
    before = sweep.store.read_bytes()
    for command in (("convert", "resnet18", "--to", "csv"), ("shrink", "resnet18"), ("capture", "--to", "csv")):
        assert "is not overwritten" in convrig(*command, "-o", sweep.store, status=2).stderr
    assert sweep.store.read_bytes() == before


def test_options_that_can_have_no_effect_are_named():
    assert "need --db" in convrig("run", "resnet18", "--retry-failed", status=2).stderr
    done = convrig("run", "resnet18", *MIOPEN_ONCE, "--split-k", 2, "--dry-run")
    assert "--split-k has no effect without --backend ck" in done.stderr
