"""The command `one-create-quant-dataset`."""

from __future__ import annotations

import io
import os
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from tokenize import TokenError

import numpy as np

from circle_core import Array, CircleError, UsageError, atomic_output, import_extra, printable

from .arguments import Parser
from .driver import exit_status
from .program import read_bytes, run_program


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("one-create-quant-dataset", "Packs samples into ONE's kind of HDF5 file.")
    add = parser.add_argument
    add("-i", "--input_data_format", choices=["rawdata", "numpy"], required=True)
    add(
        "-l",
        "--data_list",
        required=True,
        help="a line for each sample, with a file for each input",
    )
    add("-p", "--output_path", required=True, help="the file to write")
    return run_program(parser, _create, argv, exit_status=exit_status)


def _create(arguments: Namespace) -> None:
    h5py = import_extra("h5py", "HDF5", "hdf5")
    samples, output = _listed(arguments.data_list), arguments.output_path
    sources = [arguments.data_list, *(path for sample in samples for path in sample)]
    if os.path.realpath(output) in map(os.path.realpath, sources):
        raise UsageError(f"the output {output} is one of the files to read")
    is_raw = arguments.input_data_format == "rawdata"
    with (
        atomic_output(output) as file,
        tempfile.TemporaryFile() as draft,
    ):  # HDF5 must seek and read
        with h5py.File(draft, "w") as dataset:
            records = dataset.create_group("value")
            if is_raw:
                records.attrs["rawData"] = "1"
            for number, paths in enumerate(samples):
                record = records.create_group(str(number))
                record.attrs["desc"] = printable(",".join(map(os.path.basename, paths)))
                for place, path in enumerate(paths):
                    record[str(place)] = _array(path, is_raw)
        draft.seek(0)
        shutil.copyfileobj(draft, file)
    print(f"packed {len(samples)} samples into {printable(output)}")


def _listed(path: str) -> list[list[str]]:
    """A line that is the name of a file is one name, even if it has spaces."""
    text = read_bytes(path).decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise CircleError(f"{path} is not a list of files in UTF-8")
    lines = filter(None, map(str.strip, text.splitlines()))
    samples = [[line] if os.path.isfile(line) else line.split() for line in lines]
    if not samples:
        raise CircleError(f"{path} lists no files")
    for sample in samples:
        if len(sample) != len(samples[0]):
            raise CircleError(
                f"{path}: its first line has {len(samples[0])} files, "
                f"and that with {sample[0]} has {len(sample)}"
            )
    return samples


def _array(path: str, is_raw: bool) -> Array:
    raw = read_bytes(path)
    if is_raw:
        return np.frombuffer(raw, np.uint8)
    try:
        array: Array = np.lib.format.read_array(io.BytesIO(raw))
    except (ValueError, SyntaxError, TokenError) as error:
        raise CircleError(f"{path} is not a .npy file of numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise CircleError(f"{path} holds {array.dtype}, not numbers")
    return array
