"""TensorFlow's other formats, which we recognise only to say what to do."""

from __future__ import annotations

from functools import partial
from typing import NoReturn

from circle_core import FileFormat, ModelError

_FREEZING = (
    "from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2",
    "frozen = convert_variables_to_constants_v2(function)",
    'tf.io.write_graph(frozen.graph, ".", "frozen.pb", as_text=False)',
)


def _refuse(what: str, loading: tuple[str, ...], *_: object) -> NoReturn:
    raise ModelError(
        f"it is {what}, which only TensorFlow can load; freeze it there, and convert frozen.pb:",
        *loading,
        *_FREEZING,
    )


refuse_saved_model = partial(
    _refuse,
    "a SavedModel",
    ("model = tf.saved_model.load(FOLDER)", 'function = model.signatures["serving_default"]'),
)
_refuse_keras = partial(
    _refuse,
    "by its name a Keras model",
    (
        "model = tf.keras.models.load_model(FILE)",
        "specs = [tf.TensorSpec(x.shape, x.dtype) for x in model.inputs]",
        "function = tf.function(lambda *xs: model(xs if xs[1:] else xs[0])).get_concrete_function(*specs)",
    ),
)

UNFROZEN_FORMATS = [
    *(
        FileFormat(suffix=name, folder_with=name, target="litert", translate=refuse_saved_model)
        for name in ("saved_model.pb", "saved_model.pbtxt")
    ),
    *(
        FileFormat(suffix=suffix, target="litert", translate=_refuse_keras)
        for suffix in (".keras", ".h5", ".hdf5")
    ),
]
