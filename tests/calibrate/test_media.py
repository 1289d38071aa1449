"""Pictures, recordings, tables and labelled data, as people save them."""

import h5py
import numpy as np
import pytest
import soundfile
from PIL import Image

from circle_calibrate.api import DataError, DataSet
from circle_core import CircleError, Context, DType
from circle_core.testing import f32, randn, tensor, trace

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
ROWS = np.array([[0.5, -1.25, 3], [1e-3, 20, -0.75]], np.float32)
PLAIN = {"image_mean": 0}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(source, wanted, context=None, **options):
    module = trace(lambda g, x: x, wanted).module
    data = DataSet(source, module, context=context or Context.standalone(**options))
    return np.array([array for (array,) in data])


@pytest.mark.parametrize(
    ("wanted", "options", "expected"),
    [
        (tensor(DType.UINT8, 1, 4, 6, 3), {}, PIXELS),
        (f32(1, 4, 6, 3), {"image_mean": 127.5, "image_std": 127.5}, PIXELS / 127.5 - 1),
        (f32(1, 3, 4, 6), {"image_std": [1, 2, 4]}, (PIXELS / [1, 2, 4]).transpose(2, 0, 1)),
        (
            f32(1, 4, 6, 3),
            {"image_mean": [1, 2, 3], "channel_order": "bgr"},
            PIXELS[..., ::-1] - [1, 2, 3],
        ),
        (f32(1, None, None, 3), PLAIN, PIXELS),
    ],
)
def test_a_picture_is_normalised_and_laid_out(wanted, options, expected):
    Image.fromarray(PIXELS).save("a.png")
    np.testing.assert_allclose(read("a.png", wanted, **options)[0, 0], expected, atol=1e-6)


def test_pictures_of_any_mode_and_size_in_folders_by_class(tmp_path):
    for kind in ("cats", "dogs", ".thumbnails"):
        (tmp_path / kind).mkdir()
    grey = Image.new("L", (9, 5), 100)
    grey.save("cats/grey.JPG")
    grey.convert("RGBA").save("cats/clear.png")
    grey.convert("P").save("dogs/palette.png")
    grey.convert("CMYK").save("dogs/print.jpeg")
    Image.fromarray(np.full((3, 3), 100 * 257, np.uint16)).save("dogs/deep.png")
    Image.new("L", (2, 2)).save(".thumbnails/black.png")
    (tmp_path / "labels.csv").write_text("file,label\n")
    for wanted in f32(1, 4, 6, 3), f32(1, 4, 6, 1), f32(1, 4, 6):
        np.testing.assert_allclose(
            read(".", wanted, **PLAIN), np.full((5, *wanted.shape), 100), atol=1
        )


def test_a_picture_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(PIXELS)).save("a.png", exif=exif)
    np.testing.assert_array_equal(read("a.png", f32(1, 4, 6, 3), **PLAIN)[0, 0], PIXELS)


def test_pictures_without_a_range_get_a_warning():
    Image.fromarray(PIXELS).save("a.png")
    read("a.png", f32(1, 4, 6, 3), context := Context.standalone())
    assert "--image-mean" in context.report.warnings[0]


def test_a_mean_for_arrays_gets_a_warning():
    np.save("a.npy", PIXELS)
    for source in "a.npy", PIXELS:
        context = Context.standalone(image_mean=127.5)
        np.testing.assert_array_equal(read(source, f32(4, 6, 3), context)[0], PIXELS)
        assert "--image-mean is only for picture files" in context.report.warnings[0]


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_recording_is_cut_into_windows(subtype):
    stereo = randn(20, 2).clip(-3, 3) / 4
    soundfile.write("a.wav", stereo, 8000, subtype)
    mono = read("a.wav", f32(1, 8))
    np.testing.assert_allclose(mono, stereo.mean(1)[:16].reshape(2, 1, 8), atol=1e-4)
    np.testing.assert_allclose(read("a.wav", f32(1, 2, 20))[0, 0], stereo.T, atol=1e-4)


def test_an_int16_input_takes_pcm_and_a_short_recording_is_padded():
    soundfile.write("a.wav", np.array([5, -300, 32767], np.int16), 8000)
    assert read("a.wav", tensor(DType.INT16, 4)).tolist() == [[5, -300, 32767, 0]]


def test_a_float_recording_is_scaled_for_an_int16_input():
    soundfile.write("a.wav", [0.5, -0.25, 1.5], 8000, "FLOAT")
    assert read("a.wav", tensor(DType.INT16, 3)).tolist() == [[16384, -8192, 32767]]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("0.5,-1.25,3\n1e-3,20,-.75", {}),
        ('\ufeff"x","y","z"\r\n"0.5", -1.25,3\r\n\r\n0.001,20,-0.75\r\n', {}),
        ("x;y;z\n0,5;-1,25;3\n0,001;20;-0,75\n", {}),
        ("# by numpy\n0.5\t-1.25\t3\n0.001\t20\t-0.75\n", {}),
        (",0,1,2\n0,0.5,-1.25,3\n1,0.001,20,-0.75\n", {}),
        ("time,x,y,z,label\n10:00,0.5,-1.25,3,walk\n10:01,0.001,20,-0.75,run\n", {}),
        ("z,who,x,y\n3,a,0.5,-1.25\n-0.75,b,0.001,20\n", {"columns": ["3-4", "z"]}),
        ("a,b,c,y\n0.5,-1.25,3,1\n0.001,20,-0.75,0\n", {}),
        ("x,y,z,\n0.5,-1.25,3,\n0.001,20,-0.75,\n", {}),
        ("0.5,-1.25,3,\n0.001,20,-0.75,\n", {}),
    ],
    ids=range(10),
)
def test_tables(tmp_path, content, options):
    (tmp_path / "a.csv").write_bytes(content.encode())
    np.testing.assert_array_equal(read("a.csv", f32(1, 3), **options)[:, 0], ROWS)
    np.testing.assert_array_equal(read("a.csv", f32(1, 2, 3), **options)[0, 0], ROWS)


def test_plain_hdf5_with_labels():
    with h5py.File("a.h5", "w") as file:
        file["train/x"], file["train/y"] = ROWS, [0, 1]
    np.testing.assert_array_equal(read("a.h5", f32(1, 3))[:, 0], ROWS)


@pytest.mark.parametrize(
    "source",
    [
        [(row, 7) for row in ROWS],
        [(ROWS, np.arange(2))],
        (ROWS, np.arange(2)),
        [([row], "a") for row in ROWS],
    ],
    ids=["pairs", "batches", "whole arrays", "lists of inputs"],
)
def test_labels_are_left_out(source):
    np.testing.assert_array_equal(read(source, f32(1, 3))[:, 0], ROWS)


@pytest.mark.parametrize(
    ("name", "content", "wanted", "complaint"),
    [
        ("a.csv", b"1,2,3\n#DIV/0!,5,6\n", f32(1, 3), "line 2, column 1: .* not '#DIV/0!'"),
        ("a.csv", b"#N/A,2,3\n4,5,6\n", f32(1, 3), "line 1, column 1: .* not '#N/A'"),
        ("a.png", b"\x89PNG\r\n", f32(1, 4, 6, 3), "a.png: not a readable picture"),
        ("a.png", b"", f32(1, 10), r"needs an input like \[1,H,W,C\]"),
        ("a.wav", b"RIFF", f32(1, 8), "a.wav: not a readable recording"),
        ("a.wav", b"", f32(1, 49, 40), "save those as .npy"),
        ("a.csv", b"1,2\n3,4\n", f32(1, 3), "2 columns.*3 numbers"),
        ("a.csv", b"1,2,3\n4,,6\n", f32(1, 3), "line 2, column 2: expected a number"),
        ("a.csv", b"1,2,3\n4,5\n", f32(1, 3), "line 2 has 2 columns"),
        ("a.csv", b"1.5;2,5;3\n", f32(1, 3), "column 2: expected a number like 1234.5"),
        ("a.csv", "1,2,3\n".encode("utf-16"), f32(1, 3), "UTF-8"),
        ("a.csv", b"x,y,z\n", f32(1, 3), "has no samples"),
        ("a.h5", b"0.raw\n1.raw\n", f32(1, 3), "not an HDF5 file.*'list'"),
    ],
    ids=range(13),
)
def test_refusals(tmp_path, name, content, wanted, complaint):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=complaint):
        read(name, wanted)


def test_settings_that_do_not_fit_the_files():
    soundfile.write("a.wav", np.zeros(8), 8000)
    with pytest.raises(DataError, match=r"8000 Hz.*16000 Hz"):
        read("a.wav", f32(1, 8), sample_rate=16000)
    Image.fromarray(PIXELS).save("a.png")
    with pytest.raises(CircleError, match="one for each of 3 channels"):
        read("a.png", f32(1, 4, 6, 3), image_mean=[1, 2])
