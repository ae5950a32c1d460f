"""Choosing samples, naming references, and going on where a run stopped."""

import json
import os
import shutil
import subprocess

import torch
from model_samples import ENV, reference, run, target, torch_sample

from support import convrig, rows


def stored_names(folder):
    return sorted(file.stem for file in folder.glob("*.pth"))


def test_names_cannot_collide_and_do_not_depend_on_the_typed_path(tmp_path):
    torch_sample(tmp_path / "samples/org/net", "return (L_x_ + 1,)")
    torch_sample(tmp_path / "samples/org_net", "return (L_x_ + 2,)")
    torch_sample(tmp_path / "samples/it's a $name")
    torch_sample(tmp_path / "mine/a/net", "return (L_x_ + 3,)")
    torch_sample(tmp_path / "mine/b/net", "return (L_x_ + 4,)")
    (tmp_path / "samples/loop").symlink_to(".")
    reference(".", "ref", cwd=tmp_path)
    names = stored_names(tmp_path / "ref")
    assert [name.partition("-")[0] for name in names] == [
        "net",
        "net",
        "samples_it's a $name",
        *["samples_org_net"] * 2,
    ]

    reference("../org_net/", tmp_path / "ref", cwd=tmp_path / "samples/org")
    assert stored_names(tmp_path / "ref") == names
    moved = shutil.copytree(tmp_path, tmp_path.with_name(tmp_path.name + "-moved"), symlinks=True)
    results = rows(target(moved, moved / "ref").stdout)
    assert [row["equal"] for row in results] == [True] * 5
    assert len({row["model"] for row in results}) == 5


def test_references_of_graphnet_are_found_however_their_path_was_typed(tmp_path):
    typed = {"a": "_home_them_GraphNet_samples_org_a", "b": "._samples_org_b_", "c": "org_c"}
    for name in typed:
        torch_sample(tmp_path / "samples/org" / name)
    # GraphNet saves the first call's output after the last call, by when this one has changed five more times.
    torch_sample(tmp_path / "samples/org/d", "L_x_ += 1\nreturn (L_x_,)")
    reference(tmp_path / "samples", tmp_path / "ours")
    (tmp_path / "theirs").mkdir()
    for name, stem in {**typed, "d": "samples_org_d"}.items():
        [output] = torch.load(tmp_path / f"ours/samples_org_{name}.pth")
        torch.save((output + 5 * (name == "d"),), tmp_path / f"theirs/{stem}.pth")
        # An older form of the log: other versions, means only, and no hardware.
        lines = [f"P [Config] {setting}" for setting in ("hardware: ", "compile_framework_version: 2.1", "seed: 123")]
        lines += [f"P [Config] {setting}" for setting in (f"model: {name}", "compiler: nope", "warmup: 2", "trials: 3")]
        lines += ["P [Result][status] eager:success", 'P [Performance][eager]: {"e2e": {"mean": 7.0, "std": 0.1}}']
        (tmp_path / f"theirs/{stem}.log").write_text("\r\n".join(lines))
    done = target(tmp_path / "samples", tmp_path / "theirs")
    assert {(row["verdict"], row["reference_time_ms"], row["reference_version"]) for row in done.results.values()} == {
        ("pass", 7, "2.1")
    }
    assert f"warning: a reference is from torch 2.1, and the target runs {torch.__version__}" in done.stderr


def test_allow_list_shards_and_resume(tmp_path):
    for name in "abcde":
        torch_sample(tmp_path / "root/samples" / name, f"open('{tmp_path}/calls', 'a').write('{name}')\nreturn (L_x_,)")
    torch_sample(tmp_path / "root/paddle_samples/elsewhere")
    listed = ["\ufeff# chosen", "samples/a/", "", " ./samples/b ", f"{tmp_path}/root/samples/c", "root/samples/d"]
    (tmp_path / "list").write_text("\r\n".join([*listed, "paddle_samples/elsewhere", "samples/typo"]))

    def ran(command, *arguments):
        (tmp_path / "calls").write_text("")
        done = command("root/samples", "ref", "--allow-list", "list", *arguments, cwd=tmp_path, status=3)
        assert [line for line in done.stderr.splitlines() if line.startswith("left out")] == [
            "left out: list:8: samples/typo matches no sample"
        ]
        assert "list:7: paddle_samples/elsewhere is not under root/samples" in done.stderr
        return set((tmp_path / "calls").read_text()), done

    first, _ = ran(reference, "--shard", "1/2")
    (tmp_path / f"ref/samples_{min(first)}.pth").write_bytes(b"cut")
    assert len(first) == 2
    assert ran(reference, "--resume")[0] == set("abcd") - first | {min(first)}

    assert ran(target, "--db", "results.db", "--shard", "1/2")[0] == first
    rest, resumed = ran(target, "--db", "results.db")
    assert rest == set("abcd") - first
    assert resumed.stderr.count("[Speedup][e2e]") == len(resumed.results) == 4
    assert ran(target, "--db", "results.db", "--tolerance", -5)[0] == set("abcd")


def test_bad_samples_are_named_and_the_rest_goes_on(tmp_path):
    torch_sample(tmp_path / "samples/good")
    meta = torch_sample(tmp_path / "samples/code") / "weight_meta.py"
    meta.write_text(meta.read_text().replace("5.0", f"__import__('os').mkdir('{tmp_path}/ran')"))
    (torch_sample(tmp_path / "samples/json") / "graph_net.json").write_text("{")
    (torch_sample(tmp_path / "samples/syntax") / "model.py").write_text("class (")
    meta = torch_sample(tmp_path / "samples/vast") / "weight_meta.py"
    meta.write_text(meta.read_text().replace("[4, 8]", json.dumps([2**23, 2**23])))
    done = reference(tmp_path / "samples", tmp_path / "ref", status=3)
    for cause in (
        "code/weight_meta.py:6: cannot read",
        "json/graph_net.json: not valid JSON",
        "SyntaxError",
        "tensors need",
    ):
        assert cause in done.stderr
    assert stored_names(tmp_path / "ref") == ["samples_good"]
    assert not (tmp_path / "ran").exists()
    assert "holds no sample" in reference(tmp_path / "ref", tmp_path / "ref", status=2).stderr
    assert "is not a folder" in target(tmp_path / "samples", tmp_path / "none", status=2).stderr


def test_slurm_tasks_share_the_samples_between_them(tmp_path):
    for name in "abc":
        torch_sample(tmp_path / "samples" / name)
    (tmp_path / "bin").mkdir()
    for program in ("sbatch", "squeue"):
        (tmp_path / "bin" / program).write_text("#!/bin/sh\necho 7\n")
        (tmp_path / "bin" / program).chmod(0o755)
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}

    def run_script(script, task=0):
        variables = {**os.environ, **ENV, "SLURM_ARRAY_TASK_ID": str(task)}
        subprocess.run(["sh", tmp_path / script], env=variables, check=True, capture_output=True)

    reference("samples", "new/ref", "--slurm", 2, cwd=tmp_path, env=env)
    run_script("new/ref/slurm/task.sh", 1)
    assert 0 < len(stored_names(tmp_path / "new/ref")) < 3
    run_script("new/ref/slurm/task.sh", 2)
    run("target", "samples", "new/ref", "--slurm", 2, "--db", "r.db", cwd=tmp_path, env=env)
    for task in (1, 2):
        run_script("r.db.slurm/task.sh", task)
    run_script("r.db.slurm/merge.sh")
    reported = rows(convrig("report", tmp_path / "r.db", "--format", "jsonl").stdout)
    assert sorted((row["model"], row["verdict"]) for row in reported) == [(f"samples/{name}", "pass") for name in "abc"]
