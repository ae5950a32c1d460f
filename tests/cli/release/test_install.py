"""convrig, installed each way and used with the checkout out of reach. `make test-packages` runs all of it."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from installed import (
    DIST,
    TRAINING_STEP,
    USERS_ENVIRONMENT,
    WITH_STDERR,
    assert_captures,
    assert_tunes_and_applies,
    call,
    package,
)

from support import BUILD, ROOT, record, rows

needs_packages = pytest.mark.skipif(not DIST, reason="`make test-packages` builds the packages")
HIDE = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
ON_EVERY_LINUX = re.compile(r"(linux-vdso|ld-linux.*|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|z|expat))\.so")


def by_cmake(folder):
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def from_deb(folder):
    call("apt-get", "install", "--simulate", package("*.deb"))
    call("dpkg-deb", "--extract", package("*.deb"), folder)
    return folder / "usr"


def from_archive(folder):
    call("tar", "-C", folder, "-xf", package("*.tar.gz"))
    (top,) = folder.iterdir()
    return top.rename(folder / "moved here")


def by_pip(folder, what):
    call(sys.executable, "-m", "venv", folder)
    call(folder / "bin/pip", "install", what, env=USERS_ENVIRONMENT)
    # As if PyTorch had been installed there too.
    (theirs,) = folder.glob("lib/python*/site-packages")
    ours = Path(sysconfig.get_path("purelib"))
    (theirs / "torch").symlink_to(ours / "torch")
    (theirs / "tests.pth").write_text(f"{ours}\n")
    return folder


WAYS = {
    "cmake": by_cmake,
    "deb": from_deb,
    "archive": from_archive,
    "wheel": lambda folder: by_pip(folder, package("*.whl")),
    "git": lambda folder: by_pip(folder, f"git+{ROOT.as_uri()}"),
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Gives the prefix of an installation, which is made when it is first asked for."""
    prefixes = {}

    def prefix_of(way):
        if way not in prefixes:
            prefixes[way] = WAYS[way](tmp_path_factory.mktemp(way))
        return prefixes[way]

    return prefix_of


def each_way(*ways):
    marked = [pytest.param(way, marks=() if way == "cmake" else needs_packages) for way in ways or WAYS]
    return pytest.mark.parametrize("way", marked)


@pytest.fixture
def away(tmp_path):
    """Runs a command in an empty folder, in a mount namespace where the checkout and the build are empty too."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("this user may not make a mount namespace, which hides the checkout")

    def run(*command):
        return call(*unshare, "sh", "-c", HIDE, "-", BUILD, ROOT, *command, cwd=tmp_path)

    assert run("ls", "-A", ROOT) == ""
    return run


@each_way()
def test_it_runs_a_model_and_writes_a_report(way, installed, away, tmp_path):
    convrig = installed(way) / "bin/convrig"
    model = ("alexnet", "--batch-size", 1, "--input-size", 64, "--device", "cpu")
    results = rows(away(convrig, "run", *model, "--db", "results.db", "--format", "jsonl"))
    assert [row["verdict"] in ("exact", "close") for row in results if row["best"]] == [True] * 5
    away(convrig, "report", "results.db", "-o", "report.html")
    page = (tmp_path / "report.html").read_text()
    assert results[0]["kernel"] in page and "Chart.js" in page


# For the other ways, the next test captures a program too.
@each_way("cmake", "archive")
def test_it_captures_a_python_program(way, installed, away, tmp_path):
    assert_captures(away, installed(way), sys.executable, tmp_path)


@each_way("cmake", "deb", "wheel", "git")
def test_it_tunes_a_program_with_a_python_plugin_and_applies_the_plan(way, installed, away, tmp_path):
    assert_tunes_and_applies(away, installed(way), sys.executable, tmp_path)


@each_way("wheel")
def test_its_python_package_finds_its_library(way, installed, away, tmp_path):
    (tmp_path / "plan.json").write_text('{"convrig_plan": 1, "entries": []}')
    program = f"import convrig; convrig.apply('plan.json'); {TRAINING_STEP}"
    program += "; assert len(convrig.read('resnet18')) == 11"
    assert "missed 2 shapes" in away(*WITH_STDERR, installed(way) / "bin/python", "-c", program)


@each_way()
def test_it_reads_onnx(way, installed, away, tmp_path):
    model = shutil.copy(ROOT / "tests/data/formats/onnx/functions.onnx", tmp_path)
    assert away(installed(way) / "bin/convrig", "convert", model) == call(BUILD / "bin/convrig", "convert", model) != ""


@each_way()
def test_it_has_every_module_a_man_page_and_completions(way, installed):
    prefix = installed(way)
    assert {*os.listdir(BUILD / "lib/convrig")} == {*os.listdir(prefix / "lib/convrig")} - {"bundled"}
    for pattern in (
        "man/man1/convrig-run.1*",
        "bash-completion/completions/convrig",
        "zsh/*/_convrig",
        "fish/*/*.fish",
        "doc/convrig/CHANGELOG.md",
    ):
        assert list((prefix / "share").glob(pattern)), pattern


@each_way()
def test_a_plugin_builds_with_its_cmake_package(way, installed, away, tmp_path):
    prefix = installed(way)
    shutil.copytree(prefix / "share/doc/convrig/examples/plugins", tmp_path / "plugins")
    away("cmake", "-S", "plugins", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    away("cmake", "--build", "out")
    (tmp_path / "one.jsonl").write_text(json.dumps(record()))
    alone = ("--plugin", "out/direct_cpu.so", "--backend", "example", "--format", "jsonl")
    assert [row["verdict"] for row in rows(away(prefix / "bin/convrig", "run", "one.jsonl", *alone))] == ["exact"]


def libraries_of(prefix):
    """The name of each library that an installed binary needs, and where it is found."""
    binaries = [prefix / "bin/convrig", *(path for path in (prefix / "lib/convrig").iterdir() if path.is_file())]
    return {
        found for binary in binaries for found in re.findall(r"(\S+) => (.*?)(?: \(0x|$)", call("ldd", binary), re.M)
    }


@each_way("archive", "wheel", "git")
def test_it_brings_what_a_plain_machine_lacks(way, installed):
    prefix = installed(way)
    needed = {(name, Path(path).resolve()) for name, path in libraries_of(prefix) if not ON_EVERY_LINUX.match(name)}
    assert any(name.startswith("libdnnl") for name, _ in needed)
    assert {path.parent for _, path in needed} == {prefix / "lib/convrig/bundled"}
    assert len(os.listdir(prefix / "share/doc/convrig/licenses")) >= len(needed)


@pytest.mark.skipif(platform.libc_ver() != ("glibc", "2.36"), reason="the manual says this of a build on Debian 12")
@each_way("archive", "wheel")
def test_it_needs_no_newer_glibc_than_that_of_ubuntu_22_04(way, installed):
    prefix = installed(way)
    binaries = [prefix / "bin/convrig", *(path for path in (prefix / "lib/convrig").rglob("*") if path.is_file())]
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", call("objdump", "-p", *binaries)))) <= 35


@needs_packages
def test_the_deb_depends_on_what_it_does_not_bring():
    depends = call("dpkg-deb", "--field", package("*.deb"), "Depends")
    assert all(name in depends for name in ("libdnnl", "libonnx", "libsqlite3", "libgomp", "libfmt")), depends


@each_way("wheel")
def test_it_uses_the_pytorch_of_its_environment_without_activation(way, installed, away):
    prefix = installed(way)
    assert f"the PyTorch of {prefix}/bin/python3" in away("env", "-i", "PATH=/usr/bin", prefix / "bin/convrig", "info")


@needs_packages
def test_another_onednn_can_be_swapped_in(installed, tmp_path):
    (library,) = (installed("archive") / "lib/convrig/bundled").glob("libdnnl.so.*")
    shutil.copytree(library.parent, tmp_path / "lib")
    (tmp_path / "lib/libdnnl.so").symlink_to(library.name)
    shutil.copytree("/usr/include/oneapi", tmp_path / "include/oneapi")
    call("make", "-C", ROOT, "with-onednn", f"BUILD={BUILD}", f"ONEDNN={tmp_path}", env=USERS_ENVIRONMENT)
    assert f"({tmp_path}/lib/{library.name})" in call(BUILD / "with-onednn/bin/convrig", "info")
    shutil.rmtree(BUILD / "with-onednn")
