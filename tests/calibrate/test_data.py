"""However the samples are kept, the same ones come out; what doesn't fit gets a clear error."""

import io
import random
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest
from numpy.lib import format as npy_format

from circle_calibrate.api import DataError, DataSet, samples_of
from circle_core import Context, DType, Signature
from circle_core.testing import f32, i32, quantized, trace

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 1, 4, 5, 3)).astype(np.float32)
IDS = np.arange(24, dtype=np.int32).reshape(12, 1, 2)


def model(*inputs):
    graph = trace(lambda g, *values: list(values), *inputs)
    for value, name in zip(graph.inputs, ["image", "ids"], strict=False):
        value.name = name
    return graph.module


ONE_INPUT, TWO_INPUTS = model(f32(1, 4, 5, 3)), model(f32(1, 4, 5, 3), i32(1, 2))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def npz(**arrays):
    np.savez_compressed("data.npz", **arrays)
    return "data.npz"


def npy(array):
    np.save("data.npy", array)
    return "data.npy"


def text(content, name="list.txt"):
    with open(name, "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
    return name


def folder(save):
    for number in range(len(IMAGES)):
        save(number)
    text("not a sample", ".DS_Store")
    return "."


def raw_lines():
    for number, (image, ids) in enumerate(zip(IMAGES, IDS, strict=True)):
        image.tofile(f"image{number}")
        ids.tofile(f"ids{number}")
        yield f"image{number} ids{number}"


def joined(number, name="{}.bin"):
    return text(IMAGES[number].tobytes() + IDS[number].tobytes(), name.format(number))


def hdf5(raw=False):
    with h5py.File("data.h5", "w") as file:
        for number, sample in enumerate(zip(IMAGES, IDS, strict=True)):
            for index, array in enumerate(sample):
                file[f"value/{number}/{index}"] = array.ravel().view(np.uint8) if raw else array
        if raw:
            file["value"].attrs["rawData"] = "1"
    return "data.h5"


def unzipped():
    for name, array in {"image": IMAGES, "ids": IDS, "labels": np.arange(12)}.items():
        np.save(name, array)
    return "."


def assert_reads(source, module, *expected):
    samples = list(DataSet(source, module))
    for arrays, wanted in zip(zip(*samples, strict=True), expected, strict=True):
        np.testing.assert_array_equal(np.stack(arrays), wanted, strict=True)


ONE_INPUT_FORMS = {
    "npz": lambda: npz(input_0=IMAGES, labels=np.arange(12)),
    "npz with any name": lambda: npz(x_train=IMAGES),
    "without the batch axis": lambda: npy(IMAGES[:, 0]),
    "uint8": lambda: npy(IMAGES.astype(np.uint8)),
    "float16": lambda: npy(IMAGES.astype(np.float16)),
    "big-endian float64": lambda: npy(IMAGES.astype(">f8")),
    "Fortran order": lambda: npy(np.asfortranarray(IMAGES)),
    "folder of npy": lambda: folder(lambda n: np.save(f"input_{n}", IMAGES[n, 0])),
    "folder of raw files": lambda: folder(lambda n: IMAGES[n].tofile(f"{n}.raw")),
    "array": lambda: IMAGES,
    "list of arrays": lambda: list(IMAGES),
    "nested lists": lambda: IMAGES.tolist(),
    "batches": lambda: [IMAGES[:5, 0], IMAGES[5:, 0]],
    "generator function": lambda: lambda: ([image] for image in IMAGES),
}

TWO_INPUT_FORMS = {
    "numbered": lambda: npz(input_1=IDS, input_0=IMAGES),
    "named": lambda: npz(ids=IDS.astype(np.int64), image=IMAGES, labels=np.arange(3)),
    "unnamed": lambda: npz(arr_0=IMAGES, arr_1=IDS),
    "folder of npz": lambda: folder(lambda n: np.savez(f"{n}", image=IMAGES[n], ids=IDS[n])),
    "folder of joined raw files": lambda: folder(joined),
    "an npy for each input": unzipped,
    "hdf5": hdf5,
    "raw hdf5": lambda: hdf5(raw=True),
    "list": lambda: text("\n".join(raw_lines())),
    "list from Windows": lambda: text("\ufeff" + " \r\n\r\n".join(raw_lines()) + "\r\n"),
    "list of joined files": lambda: text("\n".join(joined(n, "my {}") for n in range(12))),
    "tuples": lambda: list(zip(IMAGES, IDS, strict=True)),
    "mapping": lambda: {"image": IMAGES, "ids": IDS},
}


@pytest.mark.parametrize("form", ONE_INPUT_FORMS)
def test_forms_for_one_input(form):
    assert_reads(ONE_INPUT_FORMS[form](), ONE_INPUT, IMAGES)


@pytest.mark.parametrize("form", TWO_INPUT_FORMS)
def test_forms_for_two_inputs(form):
    assert_reads(TWO_INPUT_FORMS[form](), TWO_INPUTS, IMAGES, IDS)


def test_arrays_named_as_in_the_signature():
    module = TWO_INPUTS.copy()
    module.signatures = [Signature("serve", 0, {"input_1": 0, "input_0": 1}, {})]
    assert_reads(npz(input_1=IMAGES, input_0=IDS), module, IMAGES, IDS)


def test_a_folder_follows_links(tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "all.npy").symlink_to(tmp_path / npy(IMAGES))
    assert_reads("links", ONE_INPUT, IMAGES)


@pytest.mark.parametrize(
    ("wanted", "given", "read"),
    [
        ((None, 3), (6, 3), (6, 1, 3)),
        ((None, 3), (6, 2, 3), (6, 2, 3)),
        ((2, 3), (6, 3), (3, 2, 3)),
        ((1, None, 3), (6, 4, 3), (6, 1, 4, 3)),
        ((1, 4, 4, 1), (6, 4, 4), (6, 1, 4, 4, 1)),
        ((None,), (6,), (1, 6)),
        ((), (6,), (6,)),
    ],
)
def test_where_samples_begin(wanted, given, read):
    array = np.arange(np.prod(given), dtype=np.float32)
    assert_reads(array.reshape(given), model(f32(*wanted)), array.reshape(read))


def test_real_numbers_are_quantized_for_a_quantized_input():
    module = model(quantized(DType.INT8, 3, scale=0.5, zero_point=1))
    assert_reads(np.array([-1.0, 2.1, 99.0]), module, np.array([[-1, 5, 127]], np.int8))


def test_a_generator_can_be_read_twice_even_if_it_reuses_its_buffer():
    def generate():
        buffer = np.empty_like(IMAGES[0])
        for image in IMAGES:
            buffer[:] = image
            yield buffer

    data = samples_of(Context.standalone(data=generate()), ONE_INPUT)
    next(iter(data))
    for _ in range(2):
        np.testing.assert_array_equal([image for (image,) in data], IMAGES)


def claiming(shape):
    file = io.BytesIO()
    npy_format.write_array_header_1_0(
        file, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return text(file.getvalue(), "data.npy")


def zipped(name):
    with zipfile.ZipFile("data.npz", "w") as archive:
        archive.write(name)
    return "data.npz"


def huge_hdf5():
    with h5py.File("data.h5", "w") as file:
        file.create_dataset("value/0/0", (10**10, 4, 5, 3), "f", chunks=True)
    return "data.h5"


@pytest.mark.parametrize(
    ("source", "module", "complaint"),
    [
        (lambda: "missing.npz", ONE_INPUT, "missing.npz: No such file"),
        (lambda: npy(IMAGES[..., :2]), ONE_INPUT, r"shape \[12,1,4,5,2\]; expected \[1,4,5,3\]"),
        (lambda: npy(IMAGES[:, 0].transpose(0, 3, 1, 2)), ONE_INPUT, "looks like NCHW"),
        (lambda: npy(IMAGES), model(f32(1, 3, 4, 5)), "looks like NHWC"),
        (lambda: npy(IMAGES[:0]), ONE_INPUT, "no samples"),
        (lambda: ".", ONE_INPUT, "no samples"),
        (lambda: text("\n\n"), ONE_INPUT, "no samples"),
        (lambda: npz(a=IMAGES, b=IDS), TWO_INPUTS, "named a, b; expected input_0 or image; and"),
        (lambda: npz(image=IMAGES, ids=IDS[1:]), TWO_INPUTS, "numbers of samples: 12, 11"),
        (lambda: npz(image=IMAGES, ids=IDS + 0.5), TWO_INPUTS, "that int32 cannot hold"),
        (lambda: npy(IMAGES.astype(str)), ONE_INPUT, "expected numbers"),
        (lambda: npy(IMAGES.astype(object)), ONE_INPUT, "pickled objects"),
        (lambda: zipped(npy(IMAGES.astype(object))), ONE_INPUT, "pickled objects"),
        (lambda: claiming((10**6, 4, 5, 3)), ONE_INPUT, "too short"),
        (lambda: zipped(claiming((10**12, 4, 5, 3))), ONE_INPUT, "over the limit"),
        (lambda: claiming((10**15, 0)), model(f32(1, None)), "empty"),
        (huge_hdf5, ONE_INPUT, "over the limit"),
        (hdf5, ONE_INPUT, "sample 0: 2 arrays"),
        (lambda: text("hello", "data.npz"), ONE_INPUT, "not a readable .npz"),
        (lambda: text("hello", "data.h5"), ONE_INPUT, "data.h5: .*signature"),
        (lambda: text("hello", "data.bin"), ONE_INPUT, "5 bytes, but .* takes 240"),
        (lambda: text("\nnowhere"), ONE_INPUT, "line 2: there is no file nowhere"),
        (lambda: text("list.txt"), ONE_INPUT, "8 bytes"),
        (lambda: text("a".encode("utf-16")), ONE_INPUT, "UTF-8"),
        (lambda: 5, ONE_INPUT, "expected a path or an iterable"),
    ],
)
def test_refusals(source, module, complaint):
    with pytest.raises(DataError, match=complaint):
        list(DataSet(source(), module))


def test_a_compressed_file_is_streamed():
    data = DataSet(npz(input_0=np.zeros((400, 1, 10_000), np.float32)), model(f32(1, 10_000)))
    tracemalloc.start()
    count = sum(1 for _ in data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 400
    assert peak < 1_000_000  # of 16 MB


ROUNDS = 500


def mutated(original, rng):
    raw = bytearray(original)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(raw) + 1)
        filler = rng.choice(
            [rng.randbytes(1), rng.randbytes(4), b"", b" ", b"\n", b"/", b"9" * 300]
        )
        raw[start : start + rng.choice([0, 1, len(filler)])] = filler
    return bytes(raw)


@pytest.mark.parametrize(
    "make",
    [
        lambda: text("\r\n".join(list(raw_lines())[:2])),
        lambda: npz(image=IMAGES[:1], ids=IDS[:1]),
    ],
    ids=["list", "npz"],
)
def test_a_mutated_file_is_read_or_refused(make):
    name, rng, refused = make(), random.Random(0), 0
    with open(name, "rb") as file:
        original = file.read()
    for _ in range(ROUNDS):
        try:
            for image, ids in DataSet(text(mutated(original, rng), name), TWO_INPUTS):
                assert (image.shape, ids.shape) == (IMAGES[0].shape, IDS[0].shape)
        except DataError:
            refused += 1
    assert 0 < refused < ROUNDS
