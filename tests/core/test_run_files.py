"""All outputs of a run go one way, and none lands on an input."""

import os
import sys

import numpy as np
import pytest

import commands
from circle_core import CircleError, Pass, Pipeline, load, run
from circle_core.testing import randn

QUANTIZING = "circle-run in.tflite --quantize int8 --data data.npz"


@pytest.fixture
def folder(model, monkeypatch):
    """Gives the content of each file in the working folder, which has a model and its data."""
    monkeypatch.chdir(model.parent)
    np.savez("data.npz", input_0=randn(4, 4, 4, 2))
    return lambda: {path.name: path.read_bytes() for path in model.parent.iterdir()}


@pytest.mark.parametrize("victim", ["in.tflite", "data.npz", "./link"])
@pytest.mark.parametrize(
    "flags", ["--save-statistics", "--save-pipeline", "--passes fme_detect --fme-patterns"]
)
def test_a_side_output_never_replaces_an_input(folder, capsys, flags, victim):
    os.symlink("data.npz", "link")
    before = folder()
    assert commands.run(f"{QUANTIZING} -o out.tflite {flags} {victim}") == 2
    assert f"would overwrite {victim.removeprefix('./link')}" in capsys.readouterr().err
    assert folder() == before


def test_each_file_of_a_list_is_protected_even_if_nothing_reads_it(folder, capsys):
    assert commands.run("circle-run in.tflite --data more.npz,data.npz -o data.npz") == 2
    assert "would overwrite data.npz" in capsys.readouterr().err


def test_two_outputs_cannot_have_one_name(folder, capsys):
    assert commands.run(f"{QUANTIZING} -o out --save-statistics ./out") == 2
    assert "both name" in capsys.readouterr().err


def test_statistics_may_be_brought_up_to_date_in_place(folder):
    options = {"quantize": "int8", "data": "data.npz", "save_statistics": "seen.json"}
    run("in.tflite", **options)
    assert "calibrated on 8 samples" in run("in.tflite", statistics="seen.json", **options).notes


def failing(run):
    return type("Planted", (Pass,), {"name": "planted", "run": run, "after": "quantize_weights"})


def test_a_bad_output_is_refused_before_any_work(folder, registry_of):
    registry = registry_of(mine=[failing(lambda self, graph: pytest.fail("it ran"))])
    with pytest.raises(CircleError, match=r"cannot write missing/used\.toml"):
        Pipeline(plugins="mine").run_file(
            "in.tflite", "in.tflite", registry=registry, save_pipeline="missing/used.toml"
        )


def test_a_run_that_fails_late_writes_none_of_its_outputs(folder, registry_of):
    def run(self, graph):
        self.context.files.write("notes.txt", "so far")
        raise CircleError("too late")

    before = folder()
    options = {"quantize": "int8", "data": "data.npz", "save_statistics": "seen.json"}
    with pytest.raises(CircleError, match="too late"):
        Pipeline(plugins="mine", options=options).run_file(
            "in.tflite", "in.tflite", registry=registry_of(mine=[failing(run)]), save_pipeline="p"
        )
    assert folder() == before


@pytest.mark.parametrize("name", ["in.tflite", "data.npz"])
def test_an_input_that_changes_during_the_run_is_an_error(folder, registry_of, name):
    def run(self, graph):
        with open(name, "ab") as file:
            file.write(b"more")

    pipeline = Pipeline(plugins="mine", options={"data": "data.npz"})
    with pytest.raises(CircleError, match=f"{name} .* changed during the run"):
        pipeline.run_file("in.tflite", "out.tflite", registry=registry_of(mine=[failing(run)]))
    assert sorted(folder()) == ["data.npz", "in.tflite"]


def test_an_extension_that_no_format_writes_is_warned_of(folder):
    (warning,) = run("in.tflite", "out.onnx").warnings
    assert "out.onnx holds a .tflite model" in warning
    assert folder()["out.onnx"][4:8] == b"TFL3"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_input_is_not_mapped_when_it_is_replaced_which_windows_forbids(model, monkeypatch):
    def replace(source, destination, replace=os.replace):
        with open("/proc/self/maps") as maps:
            assert destination not in maps.read()
        replace(source, destination)

    monkeypatch.setattr(os, "replace", replace)
    run(model, model)
    assert load(model).operator_count == 1
