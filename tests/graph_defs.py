"""TensorFlow graphs in text form, written without TensorFlow."""

import numpy as np

_TYPES = {"float32": "FLOAT", "float16": "HALF"}


def _dims(shape):
    return " ".join(f"dim {{ size: {-1 if dim is None else dim} }}" for dim in shape)


def _type(dtype):
    return f"DT_{_TYPES.get(np.dtype(dtype).name, np.dtype(dtype).name.upper())}"


def _value(held):
    match held:
        case bool():
            return f"b: {str(held).lower()}"
        case int():
            return f"i: {held}"
        case float():
            return f"f: {held}"
        case str():
            return f's: "{held}"'
        case list():
            return f"list {{ {' '.join(map(_value, held))} }}"
        case tuple():
            return f"shape {{ {_dims(held)} }}"
        case np.ndarray():
            content = "".join(f"\\{byte:03o}" for byte in held.tobytes())
            shape = f"tensor_shape {{ {_dims(held.shape)} }}"
            return f'tensor {{ dtype: {_type(held.dtype)} {shape} tensor_content: "{content}" }}'
    return f"type: {_type(held)}"


def node(op, name, /, *inputs, **attributes):
    """An input that is no name becomes a Const: int32, float32 or bool, unless it is an array."""
    text, fields = "", [f'name: "{name}" op: "{op}"']
    for place, given in enumerate(inputs):
        source = given if isinstance(given, str) else f"{name}/{place}"
        if source is not given:
            text += const(source, given)
        fields.append(f'input: "{source}"')
    fields += [
        f'attr {{ key: "{key}" value {{ {_value(held)} }} }}' for key, held in attributes.items()
    ]
    return f"{text}node {{ {' '.join(fields)} }}\n"


def const(name, value, *waits_for):
    array = np.asarray(value)
    if not isinstance(value, np.ndarray):
        array = array.astype({"i": np.int32, "f": np.float32, "b": bool}[array.dtype.kind])
    return node("Const", name, *waits_for, dtype=array.dtype, value=array)


def placeholder(name, *shape, dtype=np.float32):
    return node("Placeholder", name, dtype=dtype, shape=shape)
