"""Keys, values and numbers in words, for figures and for the page."""

import math
import unicodedata
from collections.abc import Mapping
from typing import Any

import xarray as xr

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def symbol(name: str) -> str:
    """A key or a variable, with the Greek letter that it starts with."""
    head, bar, tail = name.partition("_")
    try:
        return unicodedata.lookup(f"greek small letter {head}") + bar + tail
    except KeyError:
        return name


def number(value: float, *, power: bool = False) -> str:
    """Short, with a power of ten where the digits would be many."""
    if value == 0 or not math.isfinite(value) or (1e-3 <= abs(value) < 1e5 and not power):
        return f"{value:g}".replace("-", "−")
    mantissa, exponent = f"{value:e}".split("e")
    scale = "10" + str(int(exponent)).translate(_RAISED)
    return scale if float(mantissa) == 1 else f"{number(float(mantissa))}×{scale}"


def describe(labels: Mapping[str, Any], room: int = 28, *, named: bool = False) -> str:
    """Such as "gaussian, ρ = 0.3". A component's name stands alone unless another key could also hold it."""
    words = [name for name, value in labels.items() if isinstance(value, str)]
    parts = []
    for name, value in labels.items():
        if isinstance(value, str):
            # A path is told apart by its end.
            shown = value if len(value) <= room else "…" + value[1 - room :]
            alone = not named and "_" not in name and len({labels[word] for word in words}) == len(words)
            parts.append(shown if alone else f"{name} = {shown}")
        else:
            plain = isinstance(value, int) or value is None
            parts.append(f"{symbol(name)} = {value if plain else number(value)}")
    return ", ".join(parts)


def long_name(array: xr.DataArray) -> str:
    return str(array.attrs.get("long_name", array.name))


def axis_title(array: xr.DataArray) -> str:
    """A variable's description, or a key's symbol with its description if that is short."""
    name, words = str(array.name), long_name(array)
    if name not in array.coords:
        return words if len(words) <= 54 else symbol(name)
    if words == name or len(words) > 32:
        return symbol(name)
    return words if name in words.split() else f"{symbol(name)} ({words.removeprefix('the ')})"


def literal(text: str) -> str:
    """`text` such that Matplotlib prints it as it is."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text).replace("$", r"\$")
