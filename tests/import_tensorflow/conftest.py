import pytest

from circle_core import load, run


@pytest.fixture
def convert(tmp_path):
    """Gives the .tflite module for a graph's text or bytes."""

    def convert(graph, name="graph.pbtxt", **options):
        (tmp_path / name).write_bytes(graph.encode() if isinstance(graph, str) else graph)
        run(tmp_path / name, tmp_path / "out.tflite", **options)
        return load((tmp_path / "out.tflite").read_bytes())

    return convert
