from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from circle_calibrate.api import DataError, Histogram, Statistics, gather_statistics
from circle_core import CircleError, Pipeline, UsageError, ops
from circle_core.testing import f32, i32, randn, trace
from litert import run_on_litert

LOWEST = np.finfo(np.float32).min


def negation():
    graph = trace(lambda g, x: g.neg(x), f32(1, 2))
    graph.inputs[0].name, graph.outputs[0].name = "x", "y"
    return graph


def network():
    def body(g, x):
        features = g.conv2d(x, randn(4, 3, 3, 2), randn(4), activation=ops.Activation.RELU)
        return g.softmax(g.fully_connected(g.mean(features, [1, 2]), randn(5, 4)))

    return trace(body, f32(1, 32, 32, 2))


def record(graph, **options):
    Pipeline(passes="record_minmax", options=options).run(graph.module)
    return record_of(graph)


def record_of(graph):
    return [(*value.qparam.min, *value.qparam.max) for value in graph.values() if value.qparam]


SPREAD = np.array([[-n, 10 * n] for n in (3, 1, 5, 2, 4)], np.float32)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"ranges": "minmax"}, (-5, 50)),
        ({"ranges": "percentile", "min_percentile": 0, "max_percentile": 100}, (-5, 50)),
        ({"ranges": "percentile", "min_percentile": 12.5, "max_percentile": 80}, (-4.5, 42)),
        (
            {"ranges": "moving_average", "moving_avg_batch": 2, "moving_avg_const": 0.25},
            (-3.625, 36.25),
        ),
        ({"ranges": "moving_average", "moving_avg_batch": 256}, (-5, 50)),
    ],
)
def test_range_methods(options, expected):
    assert record(negation(), data=SPREAD, **options)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [{"min_percentile": -1}, {"max_percentile": "nan"}, {"moving_avg_batch": 0}, {"workers": 0}],
)
def test_settings_out_of_range(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        record(negation(), data=SPREAD, **options)


METHODS = """
from circle_calibrate.api import RangeMethod
from circle_core import hookimpl

@hookimpl
def circle_range_methods():
    return [
        RangeMethod("first", lambda seen, context: (seen.minima[0], seen.maxima[0])),
        RangeMethod("endless", lambda seen, context: (0, float("inf"))),
        RangeMethod("nothing", lambda seen, context: None),
        RangeMethod("faulty", lambda seen, context: seen.histogram.counts),
    ]
"""


def record_with_method(folder, name):
    (folder / "methods.py").write_text(METHODS)
    graph, options = negation(), {"data": SPREAD, "ranges": name}
    plugins = [str(folder / "methods.py")]
    Pipeline(plugins=plugins, passes="record_minmax", options=options).run(graph.module)
    return record_of(graph)


def test_a_plugin_gives_a_range_method(tmp_path):
    assert record_with_method(tmp_path, "first") == [(-3, 30), (-30, 3)]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("frist", "unknown value of --ranges 'frist'.*first"),
        ("endless", "--ranges endless gives 'x' .* expected a low and a high end"),
        ("nothing", "--ranges nothing gives 'x' None"),
        ("faulty", "--ranges faulty failed on 'x'.*histograms=True"),
    ],
)
def test_a_faulty_range_method_is_named(tmp_path, name, complaint):
    with pytest.raises(CircleError, match=complaint):
        record_with_method(tmp_path, name)


def test_numbers_that_no_range_can_hold_are_left_out():
    data = np.array([[np.nan, 1], [LOWEST, 2], [np.inf, -3], [np.nan, np.nan]], np.float32)
    assert record(negation(), data=data)[0] == (-3, 2)


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [([-1, 7], [2, np.nan], (0, 6)), ([1, 2], [0.5, 3], (0.5, 3)), ([-1, 2], [np.nan, 3], (0, 3))],
)
def test_the_range_of_a_clamped_result(early, late, expected):
    graph = trace(lambda g, x: g.mul(x, 1.0, activation=ops.Activation.RELU6), f32(10_000))
    assert record(graph, data=np.r_[early, np.ones(9996), late])[1] == expected


def test_nothing_but_nan_is_refused():
    with pytest.raises(CircleError, match="'x' is NaN"):
        record(negation(), data=np.full((3, 2), np.nan))


def test_data_is_required():
    with pytest.raises(UsageError, match="--data"):
        record(negation())


def test_data_alone_leaves_no_ranges_in_the_model():
    graph = negation()
    report = Pipeline(options={"data": SPREAD}).run(graph.module)
    assert graph.inputs[0].qparam is None
    assert "--data was not used" in "".join(report.warnings)


MIXING = {
    "softmax over the batch": lambda g, x: g.softmax(g.transpose(x, [2, 1, 0])),
    "mean over the batch": lambda g, x: g.sub(x, g.mean(x, [0])),
    "broadcast to a higher rank": lambda g, x: g.mul(g.sum(x, [0, 1, 2]), randn(2, 1, 3)),
    "flattening": lambda g, x: g.fully_connected(x, randn(5, 12)),
    "a computed filter": lambda g, x: g.fully_connected(x, g.reshape(x, [6, 4])),
    "matrix products": lambda g, x: g.batch_matmul(g.reshape(x, [8, 3]), x),
    "pooling": lambda g, x: g.max_pool2d(g.reshape(x, [2, 2, 3, 2]), filter_h=2, filter_w=2),
}


@pytest.mark.parametrize("name", MIXING)
def test_samples_that_run_together_never_mix(name):
    graph, samples = trace(MIXING[name], f32(2, 3, 4)), [[x] for x in randn(6, 2, 3, 4)]
    seen = gather_statistics(graph.module, samples).by_value(graph.module)[graph.outputs[0]]
    expected = [run_on_litert(graph.module, sample)[0] for sample in samples]
    np.testing.assert_allclose(seen.minima, list(map(np.min, expected)), rtol=1e-4)
    np.testing.assert_allclose(seen.maxima, list(map(np.max, expected)), rtol=1e-4)


def test_shapes_that_differ_from_sample_to_sample():
    graph = trace(lambda g, x: g.neg(x), f32(None))
    assert record(graph, data=[np.ones(2), np.full(5, 3)]) == [(1, 3), (-3, -1)]


def test_integers_get_no_range():
    graph = trace(lambda g, ids: g.gather(np.arange(9.0), ids), i32(1, 2))
    assert record(graph, data=np.array([[2, 7], [3, 4]])) == [(2, 7)]


def test_a_loop_counts_every_iteration_and_a_branch_not_taken_has_no_range():
    condition = trace(lambda g, x: g.less(x, 10.0), f32(1))
    doubling, untaken = (trace(lambda g, x: g.add(x, x), f32(1)) for _ in range(2))

    def body(g, x):
        for graph in (condition, doubling, untaken):
            g.graph.module.add(graph)
        grown = g.node(ops.While, x, cond_subgraph_index=1, body_subgraph_index=2).result
        return g.node(ops.If, [True], grown, then_subgraph_index=2, else_subgraph_index=3).result

    assert record(trace(body, f32(1)), data=np.array([1.0, 3.0])) == [(1, 3), (12, 16), (24, 32)]
    assert record_of(doubling) == [(1, 16), (2, 32)]
    assert record_of(untaken) == []


def test_a_generator_serves_both_calibration_and_the_check():
    options = {"quantize": "int8", "check": True, "data": (x for x in SPREAD)}
    report = Pipeline(options=options).run(negation().module)
    assert "calibrated on 5 samples" in report.notes
    assert "5 given samples" in str(report)


def test_an_error_in_a_worker_keeps_its_message():
    graph = trace(lambda g, ids: g.gather(np.arange(9.0), ids), i32(1, 2))
    with pytest.raises(CircleError, match=r"Gather .* cannot be computed"):
        record(graph, data=np.array([[2, 99]]), workers=2)


DATA = randn(1100, 1, 32, 32, 2)
ORDER_MATTERS = {"data": DATA, "ranges": "moving_average"}


def test_threads_and_processes_give_the_same_ranges():
    expected = record(network(), **ORDER_MATTERS)
    with ThreadPoolExecutor(2) as pool:
        assert record(network(), workers=pool, **ORDER_MATTERS) == expected
    assert record(network(), workers=2, **ORDER_MATTERS) == expected


def test_a_dask_cluster_gives_the_same_ranges():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        found = record(network(), scheduler=cluster.scheduler_address, **ORDER_MATTERS)
    assert found == record(network(), **ORDER_MATTERS)


def test_saved_statistics_merge_to_those_of_all_samples(tmp_path):
    first, second, whole = (tmp_path / name for name in ("first", "second", "whole"))
    record(negation(), data=SPREAD[:2], save_statistics=first)
    record(negation(), data=SPREAD[2:], save_statistics=second)
    expected = record(negation(), data=SPREAD, save_statistics=whole)
    assert record(negation(), statistics=f"{first},{second}") == expected
    record(negation(), statistics=first, data=SPREAD[2:], save_statistics=second)
    assert second.read_bytes() == whole.read_bytes()


VERSION_1 = Path(__file__).with_name("statistics-1.json")


def test_statistics_of_version_1_stay_readable():
    assert record(negation(), statistics=VERSION_1) == [(-5, 50), (-50, 5)]
    histogram = Statistics.load(VERSION_1).tensors["0/0/x"].histogram
    assert sorted(histogram.centres) == pytest.approx(sorted(SPREAD.ravel()), rel=0.02)


def test_statistics_of_another_model_are_refused():
    with pytest.raises(CircleError, match="another model"):
        record(network(), statistics=VERSION_1)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"version": 1', '"version": 2', "version 2"),
        ('"version": 1', '"version": "1"', "without quotes"),
        ("-3.0,", "", "damaged"),
        ("{", "[", "not valid JSON"),
    ],
)
def test_unreadable_statistics(tmp_path, old, new, complaint):
    (tmp_path / "saved").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(DataError, match=complaint):
        Statistics.load(tmp_path / "saved")


def test_histograms_merge_exactly():
    numbers = randn(1000) * np.logspace(-20, 20, 1000)
    merged = Histogram.of(numbers[:300]).merged(Histogram.of(numbers[300:]))
    np.testing.assert_array_equal(merged, Histogram.of(numbers))
    assert merged.counts.sum() == 1000
