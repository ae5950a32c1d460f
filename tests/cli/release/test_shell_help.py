"""--help, the man pages and the completions, in groff and in the real shells."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest

from support import BUILD, commands, convrig, flags

SHARE = BUILD / "described"

IN_BASH = """
source "$1"; read -ra COMP_WORDS <<<"${2//=/ = }"; [[ $2 == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _convrig; printf '%s\\n' "${COMPREPLY[@]}"
"""

# zsh completes only on a terminal. This lists what each compadd would have offered, and leaves after one Tab.
ZSHRC = """
fpath=({folder} $fpath); autoload -U compinit; compinit -u -D
compadd() {{
  if [[ ${{@[1,(i)(-|--)]}} != *-[OAD]* ]]; then
    local -a hits; builtin compadd -O hits "$@"; print -l -- $hits >> {found}
  fi
  builtin compadd "$@"
}}
complete-and-leave() {{ zle complete-word; kill -KILL $$ }}; zle -N complete-and-leave; bindkey '^I' complete-and-leave
PS1=ready
"""


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def in_bash(line, folder):
    return output_of(
        "bash", "-c", IN_BASH, "-", SHARE / "bash-completion/completions/convrig", line, cwd=folder
    ).split()


def in_fish(line, folder):
    script = SHARE / "fish/vendor_completions.d/convrig.fish"
    offered = output_of("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]", script, line, cwd=folder)
    return [one.split("\t")[0].split("=")[-1] for one in offered.splitlines()]


def in_zsh(line, folder):
    found = folder / ".found"
    found.write_text("")
    places = {"folder": SHARE / "zsh/site-functions", "found": found}
    (folder / ".zshrc").write_text(ZSHRC.format(**{key: shlex.quote(str(path)) for key, path in places.items()}))
    ours, theirs = pty.openpty()
    environment = {**os.environ, "ZDOTDIR": str(folder), "TERM": "xterm"}
    with subprocess.Popen(
        ["zsh", "-di"], stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder, env=environment
    ) as zsh:
        shown = b""
        while b"ready" not in shown and select.select([ours], [], [], 60)[0]:
            shown += os.read(ours, 4096)
        os.write(ours, f"{line}\t".encode())
        while zsh.poll() is None:
            if select.select([ours], [], [], 0.05)[0]:
                os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return found.read_text().split()


SHELLS = pytest.mark.parametrize("complete", [in_bash, in_zsh, in_fish])


@SHELLS
def test_completion_offers_commands_values_models_and_files(complete, tmp_path):
    (tmp_path / "alex.log").touch()

    def offered(line, start):
        # Some shells add words that only resemble what was typed.
        return {word for word in complete(line + start, tmp_path) if word.startswith(start)}

    assert offered("convrig ", "re") == {"report", "reference"}
    assert offered("convrig run ", "alex") == {"alexnet", "alex.log"}
    assert offered("convrig convert --to ", "ck") == {"ck", "ck-json", "ck-dataset"}
    assert offered("convrig run --cache=", "co") == {"cold"}
    assert offered("convrig run --db ", "alex") == {"alex.log"}
    assert offered("convrig run --top ", "alex") == set()


@SHELLS
def test_completion_offers_every_flag(complete, tmp_path):
    for command in commands():
        assert {*complete(f"convrig {command} --", tmp_path)} - {"--help"} == {*flags(command)} - {"-o"}, command


def test_each_man_page_renders_cleanly_with_every_flag():
    def page(name):
        as_man_would = ["groff", "-man", "-Tascii", "-P-cbou", "-ww", SHARE / f"man/man1/{name}.1"]
        done = subprocess.run(as_man_would, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    assert re.findall(r"^ +convrig-(\w+)\(1\)$", page("convrig"), re.M) == commands()
    for command in commands():
        assert {*flags(command)} <= {*re.split(r"[ ,\n]+", page(f"convrig-{command}"))}


def test_each_help_ends_with_an_example_in_the_commands_own_flags():
    assert len(commands()) >= 10
    for command in commands():
        example = shlex.split(convrig(command, "--help").stdout.split("\nExample:\n")[1])
        assert example[:2] == ["convrig", command]
        assert {word for word in example if word.startswith("-")} <= {*flags(command), "--"}


def test_help_fits_80_columns_and_starts_with_what_is_most_wanted():
    helps = {command: convrig(*command.split(), "--help").stdout for command in ["", *commands()]}
    assert max(len(line) for text in helps.values() for line in text.splitlines()) <= 80
    assert re.search(r"^ To check and time kernels\n  run ", helps[""], re.M)
    assert re.findall(r"^(\w.*):$", helps["run"], re.M)[:2] == ["Arguments", "Common options"]
    assert helps["run"].index("\n  --plugin") < helps["run"].index("\nSources:")
