"""Which cuDNN the module loads for --cudnn. Stand-ins that only tell their version need no GPU."""

import os
import subprocess

import pytest

from support import BUILD, ROOT

MODULE = BUILD / "lib" / "convrig" / "cudnn.so"
pytestmark = pytest.mark.skipif(not MODULE.exists(), reason="built without cuDNN")

IDLE_FUNCTIONS = (
    *("GetErrorString", "GetLastErrorString", "Create", "Destroy", "SetStream", "BackendCreateDescriptor"),
    *("BackendDestroyDescriptor", "BackendSetAttribute", "BackendGetAttribute", "BackendFinalize", "BackendExecute"),
)
OPENER = """
#include <convrig/plugin.h>
#include <stdio.h>

int main(int count, char** arguments) {
  convrig_device device = {sizeof device, CONVRIG_CUDA, 0, 1, count > 1 ? arguments[1] : NULL};
  convrig_opened opened = {sizeof opened};
  convrig_text why = {""};
  if (convrig_plugin()->open(&device, &opened, &why) != CONVRIG_OK) printf("refused: %s", why.text);
  else printf("%s in %s", opened.library.text, opened.library_path.text);
}
"""


def compile_c(source, output, *flags):
    output.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-xc", "-", "-xnone", *flags, "-o", output], input=source, text=True, check=True)
    return output


def stand_in(folder, version):
    source = f"long cudnnGetVersion(void) {{ return {version}; }}"
    source += "".join(f"int cudnn{name}(void) {{ return 0; }}" for name in IDLE_FUNCTIONS)
    return compile_c(source, folder / "libcudnn.so.9", "-shared", "-fPIC")


@pytest.fixture
def opened(tmp_path):
    opener = compile_c(OPENER, tmp_path / "opener", f"-I{ROOT / 'include'}", MODULE)
    env = {**os.environ, "LD_LIBRARY_PATH": str(stand_in(tmp_path / "system", 90100).parent)}
    return lambda *path: subprocess.check_output([opener, *path], text=True, env=env, cwd=tmp_path)


def test_the_file_its_folder_or_its_prefix_comes_before_the_systems(opened, tmp_path):
    assert opened().startswith("cuDNN 9.1.0 in ")
    chosen = stand_in(tmp_path / "prefix" / "lib", 92301)
    for path in (chosen, chosen.parent, "prefix"):
        assert opened(path) == f"cuDNN 9.23.1 in {chosen}"


def test_a_folder_without_cudnn_does_not_fall_back_to_the_systems(opened, tmp_path):
    (tmp_path / "empty").mkdir()
    assert opened("empty").startswith(f"refused: {tmp_path / 'empty'}")


PARTS = ("graph", "heuristic", "engines_precompiled", "engines_tensor_ir")


def with_parts(folder, version, parts):
    """A stand-in that loads each part by its name, as cuDNN does, and takes the last one's version for its own."""
    for part in parts:
        name = f"libcudnn_{part}.so.9"
        compile_c(f"long version = {version};", folder / name, "-shared", "-fPIC", f"-Wl,-soname,{name}")
    loads = "".join(f'part = dlopen("libcudnn_{part}.so.9", RTLD_LAZY);' for part in PARTS)
    source = "#include <dlfcn.h>\n"
    source += f'long cudnnGetVersion(void) {{ void* part; {loads} return *(long*)dlsym(part, "version"); }}'
    source += "".join(f"int cudnn{name}(void) {{ return 0; }}" for name in IDLE_FUNCTIONS)
    compile_c(source, folder / "libcudnn.so.9", "-shared", "-fPIC")


def test_every_part_comes_from_the_chosen_folder_or_is_named(opened, tmp_path, capfd):
    with_parts(tmp_path / "system", 90100, PARTS)
    with_parts(tmp_path / "chosen", 92801, PARTS)
    assert opened().startswith("cuDNN 9.1.0 ")
    assert opened("chosen").startswith("cuDNN 9.28.1 ")
    assert capfd.readouterr().err == ""

    (tmp_path / "chosen/libcudnn_engines_tensor_ir.so.9").write_text("cut off")
    opened("chosen")
    said = capfd.readouterr().err
    assert "libcudnn_engines_tensor_ir.so.9 cannot be loaded" in said
    assert f"its part {tmp_path}/system/libcudnn_engines_tensor_ir.so.9 comes from another folder" in said
