"""The C++ that we write compiles, and holds the model."""

import shutil
import subprocess

import numpy as np
import pytest

from circle_core import Signature, from_text, load, run, save
from circle_core.testing import f32, randn, random_inputs, trace
from litert import run_on_litert

needs_a_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++ on the PATH")

RESOLVER = """
#include <stdio.h>
namespace tflite {
template <int Capacity> struct MicroMutableOpResolver {
  MicroMutableOpResolver() { fprintf(stderr, "%d", Capacity); }
  void AddFullyConnected() { fputs(" FullyConnected", stderr); }
  void AddPrelu() { fputs(" Prelu", stderr); }
};
}
"""
"""Stands in for TFLite Micro's, and says what is asked of it."""

MAIN = """
#include <stdint.h>
#include <stdio.h>
#include "FILE"

static unsigned char arena[NAME_arena_size];

int main() {
  NAME_resolver resolver;
  NAME_add_operators(resolver);
  fprintf(stderr, " %zu", sizeof arena);
  fwrite(NAME_data, 1, NAME_data_size, stdout);
  return (uintptr_t)NAME_data % 16;
}
"""


def layers(g, x):
    hidden = g.fully_connected(x, randn(8, 4), name="a/long/name/of/an/inner/tensor")
    return g.fully_connected(g.prelu(hidden, randn(8)), randn(2, 8), name="y")


def compiled_and_run(folder, file, name):
    header = folder / "tensorflow/lite/micro/micro_mutable_op_resolver.h"
    header.parent.mkdir(parents=True)
    header.write_text(RESOLVER)
    (folder / "main.cc").write_text(MAIN.replace("FILE", file).replace("NAME", name))
    flags = "-std=c++11", "-Wall", "-Wextra", "-Werror", "-I."
    subprocess.run(["g++", *flags, "main.cc", "-o", "main"], cwd=folder, check=True)
    done = subprocess.run([folder / "main"], capture_output=True, check=True)
    return done.stdout, done.stderr.decode()


@needs_a_compiler
@pytest.mark.parametrize(
    ("file", "name"), [("model.h", "model"), ("2 wake-words.cc", "model_2_wake_words")]
)
def test_the_program_gets_the_model_its_kernels_and_its_arena(tmp_path, file, name):
    save(trace(layers, f32(1, 4)).module, source := tmp_path / "in.tflite")
    report = run(source, tmp_path / file)
    run(source, plain := tmp_path / "out.tflite", target="micro")
    array, printed = compiled_and_run(tmp_path, file, name)
    assert array == plain.read_bytes()
    assert report.bytes_after == len(array)
    assert printed == f"2 FullyConnected Prelu {report.facts['arena']['bytes']}"


@needs_a_compiler
def test_names_stay_text(tmp_path):
    code = '*/ é\u202e\n#error code\r#error code "??/\n\\'
    module = from_text(
        'graph(%x: f32[2]) %t: f32[2] = "own"(%x) %y: f32[2] = Tile(%t, [1]) return %y'
    )
    module.main.inputs[0].name = module.main.outputs[0].name = code
    module.main.nodes[0].custom_code = code
    save(module, tmp_path / "model.h")
    array, printed = compiled_and_run(tmp_path, "model.h", "model")
    assert load(array).main.inputs[0].name == code
    assert printed.split()[0] == "2"  # room for the kernels that the firmware must bring


@needs_a_compiler
def test_a_source_file_links_without_the_runtime(tmp_path):
    save(trace(layers, f32(1, 4)).module, tmp_path / "model.cc")
    user = "extern const unsigned char model_data[];\nint main() { return model_data[4] != 'T'; }"
    (tmp_path / "main.cc").write_text(user)
    subprocess.run(["g++", "main.cc", "model.cc", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"]).returncode == 0


def test_stripping_keeps_the_interface_and_the_results(tmp_path):
    module = trace(layers, f32(1, 4)).module
    module.main.inputs[0].name = "1"
    module.signatures = [Signature("serve", 0, {"features": 0}, {"scores": 0})]
    save(module, source := tmp_path / "in.tflite")
    report = run(source, output := tmp_path / "out.tflite", plugins="none", strip_names=True)
    stripped, inputs = load(output), random_inputs(module.main)
    names = [value.name for value in stripped.main.values()]
    assert max(map(len, names)) == 1
    assert len(set(names)) == len(names)
    assert (stripped.main.inputs[0].name, stripped.main.outputs[0].name) == ("1", "y")
    assert stripped.signatures == module.signatures
    assert report.bytes_after < report.bytes_before
    assert np.array_equal(run_on_litert(stripped, inputs), run_on_litert(module, inputs))
    assert not run(output, plugins="none", strip_names=True).changes
