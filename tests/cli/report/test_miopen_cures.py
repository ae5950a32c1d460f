"""report: the cure for a wrong or slow solver of MIOpen's, among the findings and as an errata file."""

import shlex
import subprocess

import pytest
from pages import CHROMIUM, opened

from results import flowing, other, row, saved, wrong
from support import convrig, jsonl, record

MIOPEN = {"backend": "miopen", "library": "MIOpen 3.5.1", "spread": None}
FURY = "ConvWinoFuryRxS<2-3>"


def report(result_rows, *options, status=1):
    return convrig("report", "-", *options, stdin=jsonl(*result_rows), status=status)


@pytest.fixture
def errata(tmp_path):
    def sourced(result_rows, *options, status=1):
        """The variables that the file sets, and what report said."""
        said = report(result_rows, "--errata", tmp_path / "cure.sh", *options, status=status).stderr
        done = subprocess.run(["sh", "-ec", ". ./cure.sh; env"], cwd=tmp_path, env={}, capture_output=True, check=True)
        return [line for line in sorted(done.stdout.decode().splitlines()) if line.startswith("MIOPEN")], said

    return sourced


def test_a_wrong_solver_gets_its_variable_and_two_whole_commands():
    result_rows = [row(kernel="GemmFwdRest", **MIOPEN), wrong(kernel=FURY, **MIOPEN), row(record(k=8), FURY, **MIOPEN)]
    text = report(result_rows).stdout
    assert (
        f"MIOpen's {FURY} is wrong on 1 problem. MIOPEN_DEBUG_AMD_WINOGRAD_FURY_RXS_F2X3=0 turns it off, on every "
        "layer: that takes the best solver from 1 problem, and leaves 1 problem with no other solver"
    ) in flowing(text)
    ours, drivers = (shlex.split(line) for line in text.splitlines() if line.startswith(("  convrig", "  MIOPEN")))
    assert ours[-4:] == ["--backend", "miopen", "--kernel", FURY]
    assert drivers[1:4] == ["MIOPEN_FIND_MODE=NORMAL", f"MIOPEN_DEBUG_FIND_ONLY_SOLVER={FURY}", "MIOpenDriver"]


def test_a_slow_default_gets_a_cure_and_a_nearly_best_one_does_not(errata):
    def race(default_us):
        return [row(kernel="GemmFwdRest", time_us=default_us, **MIOPEN), other(kernel=FURY, **MIOPEN)]

    text = flowing(report(race(300), status=0).stdout)
    assert f"it takes 300 us, where {FURY} takes 100 us. MIOPEN_DEBUG_CONV_GEMM=0 turns off every GEMM solver" in text
    assert "MIOPEN_DEBUG" not in report(race(120), status=0).stdout
    assert errata(race(300), status=0)[0] == []
    assert errata(race(120), "--ban-slow", 1.1, status=0)[0] == ["MIOPEN_DEBUG_CONV_GEMM=0"]


@pytest.mark.parametrize(
    ("solver", "assignment"),
    [
        ("ConvOclDirectFwd1x1", "CONV_DIRECT_OCL_FWD1X1=0"),
        ("ConvOclBwdWrW2<4>", "CONV_DIRECT_OCL_WRW2=0"),
        ("ConvWinograd3x3MultipassWrW<1-1-7-3>", "AMD_WINOGRAD_MPASS_F7X3=0"),
        ("ConvHipImplicitGemmGroupBwdXdlops", "CONV_IMPLICIT_GEMM_HIP_GROUP_BWD_XDLOPS=1"),
        ("ConvWinoRageRxS<2-3>", "CONV_WINOGRAD=0"),
    ],
)
def test_the_errata_file_sets_a_solvers_variable(errata, solver, assignment):
    assert errata([wrong(kernel=solver, **MIOPEN)])[0] == [f"MIOPEN_DEBUG_{assignment}"]


def test_imprecise_solvers_are_banned_on_request(errata):
    result_rows = [row(kernel="fft", verdict="close", **MIOPEN)]
    assert errata(result_rows, status=0)[0] == []
    variables, said = errata(result_rows, "--ban-imprecise", status=0)
    assert (variables, "leaves 1 problem with no other solver" in said) == (["MIOPEN_DEBUG_CONV_FFT=0"], True)


def test_an_unknown_solver_gets_no_invented_variable(errata):
    result_rows = [wrong(kernel="ConvOfTomorrow", **MIOPEN)]
    assert "knows no variable that turns it off" in flowing(report(result_rows).stdout)
    variables, said = errata(result_rows)
    assert (variables, "ConvOfTomorrow" in said) == ([], True)


def test_a_name_cannot_become_a_command(errata, tmp_path):
    hostile = "Gemm\ntouch made\n$(touch made)'"
    assert errata([wrong(record(name=hostile), hostile, **MIOPEN)])[0] == ["MIOPEN_DEBUG_CONV_GEMM=0"]
    assert not (tmp_path / "made").exists()


def test_beside_cudnns_results_the_file_stays_cudnns(errata, tmp_path):
    result_rows = [wrong(kernel="eng1"), wrong(kernel="fft", **MIOPEN, device="Another GPU")]
    assert "--only miopen" in report(result_rows, "--errata", tmp_path / "rules.json").stderr
    assert errata(result_rows, "--only", "miopen")[0] == ["MIOPEN_DEBUG_CONV_FFT=0"]


@pytest.mark.skipif(not CHROMIUM, reason="no chromium on the PATH")
def test_the_page_has_the_commands(browser, tmp_path):
    convrig("report", saved(tmp_path / "r.jsonl", wrong(kernel=FURY, **MIOPEN)), "-o", tmp_path / "r.html", status=1)
    with opened(browser, tmp_path / "r.html") as page:
        ours, drivers = page.locator("#findings pre").all_text_contents()
    assert (shlex.split(ours)[-1], shlex.split(drivers)[3]) == (FURY, "MIOpenDriver")
