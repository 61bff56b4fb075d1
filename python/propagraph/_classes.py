"""Label encoding. The crate's rule for files decides which labels mean "unlabelled"."""

from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np

from . import _native
from ._columns import as_array, as_numbers, factorize, find_missing, infer_numeric_dtype
from ._options import Array


def as_markers(missing_label: Any) -> list[str]:
    """The keyword `missing_label`, one value or several, as a list of strings."""
    if missing_label is None:
        return []
    is_single = isinstance(missing_label, str | bytes) or not hasattr(missing_label, "__iter__")
    return list(map(to_text, [missing_label] if is_single else missing_label))


def encode_labels(
    labels: Array, markers: list[str], *, check_numbers: bool
) -> tuple[Array, Array, Array]:
    """The mask of the known labels, their distinct values, and the class of each known label.

    Unless `check_numbers`, a number such as −1 is a class if `markers` does not list it.
    """
    known = ~find_missing(labels)
    classes, codes = _find_classes(infer_numeric_dtype(labels[known]))
    texts = list(map(to_text, classes))
    is_declared = _native.find_missing_labels(texts, [*markers, ""])
    if not check_numbers:
        # The crate takes 0.5 for a number, and never for a placeholder.
        texts = ["0.5" if isinstance(c, Number) else t for c, t in zip(classes, texts, strict=True)]
    is_missing = np.array(_native.find_missing_labels(texts, markers), bool)
    is_missing[is_declared] = True
    if is_missing.any():
        known[known] = ~is_missing[codes]
        classes, codes = _find_classes(infer_numeric_dtype(labels[known]))
    return known, classes, codes


def encode_values(values: Any, markers: list[str]) -> Array:
    """Real values as `float64`, with NaN for each that is missing."""
    array = as_array(values, "the values")
    if array.dtype.kind in "OUST":
        array = array.astype(object)
        is_text = np.array([isinstance(item, str | bytes) for item in array], bool)
        is_text[is_text] = ~encode_labels(array[is_text], markers, check_numbers=False)[0]
        array[is_text] = None
    is_marker = np.zeros(len(array), bool)
    numbers = as_numbers(array, "the values")
    for marker in markers:
        with suppress(ValueError):
            # In the array's own type, so that a float32 equals the digits that it prints as.
            is_marker |= (array if array.dtype.kind == "f" else numbers) == float(marker)
    numbers = np.where(is_marker, np.nan, numbers)
    _native.check_no_placeholder_value(numbers, markers)
    return numbers


def to_text(label: Any) -> str:
    encoded = label if isinstance(label, bytes) else str(label).encode(errors="backslashreplace")
    return encoded.decode(errors="backslashreplace")


def _find_classes(labels: Array) -> tuple[Array, Array]:
    """The distinct labels, ascending if they can be compared, and each label's class."""
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)
    try:
        classes, codes = factorize(labels.tolist())
    except TypeError as error:
        raise TypeError(f"{error}: for several labels per node, pass multi_label=True") from None
    with suppress(TypeError):
        order = classes.argsort()
        return classes[order], order.argsort()[codes]
    return classes, codes
