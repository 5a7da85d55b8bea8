"""Arithmetic and random choices for compiled loops.

These float32 `log` and `exp` vectorise, which libm's do not. Both are good to about 1e-6.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from darkworlds_cli.compiled.wrappers import kernel, summing_kernel
from darkworlds_cli.sky import Array

f32: Any = np.float32
i32: Any = np.int32

LANES = 16  # float32 numbers in the widest vector, and in a cache line

_ROOT_HALF_BITS = 0x3F3504F3
_LN2 = np.log(2)


def _fit(function: Any, low: float, high: float, degree: int) -> tuple[Any, ...]:
    series = np.polynomial.Chebyshev.interpolate(function, degree, [low, high])
    return tuple(series.convert(kind=np.polynomial.Polynomial).coef[::-1].astype(f32))


_LOG = _fit(lambda x: np.log1p(x) / x, 0.5**0.5 - 1, 2**0.5 - 1, 7)
_EXP2 = _fit(np.exp2, -0.5, 0.5, 5)


def _bit_cast(source: Any, target: Any) -> Any:
    def typed(_context: Any, _value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return intrinsic(typed)


_to_bits = _bit_cast(types.float32, types.int32)
_from_bits = _bit_cast(types.int32, types.float32)


@kernel
def polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """An even number of coefficients, highest power first, as two chains that run side by side."""
    odd, even, square = coefficients[0], coefficients[1], x * x
    for index in range(2, len(coefficients), 2):
        odd, even = odd * square + coefficients[index], even * square + coefficients[index + 1]
    return odd * x + even


@kernel
def _split(x: float) -> tuple[int, float]:
    """A positive x, as a power of two and a factor near 1."""
    bits = _to_bits(x)
    power = i32(i32(bits - _ROOT_HALF_BITS) >> 23)
    return power, _from_bits(i32(bits - (power << 23)))


@kernel
def log(x: float) -> float:
    power, factor = _split(x)
    return f32(power) * f32(_LN2) + (factor - f32(1)) * polynomial(_LOG, factor - f32(1))


@summing_kernel
def sum_of_logs(terms: Array) -> float:
    """Their powers of two are added and their factors multiplied, so few logarithms are taken."""
    total = 0.0
    for start in range(0, len(terms), 1024):  # so that no product overflows
        block, powers, product = terms[start : start + 1024], f32(0), 1.0
        for i in range(len(block)):
            power, factor = _split(block[i])
            powers, product = powers + f32(power), product * factor
        total += powers * _LN2 + math.log(product)
    return total


@kernel
def exp(x: float) -> float:
    """For x up to 80. Below −60 it levels off, to stay clear of slow subnormal numbers."""
    x = (x if x > f32(-60) else f32(-60)) * f32(1 / _LN2)
    power = np.rint(x)
    return polynomial(_EXP2, x - power) * _from_bits(i32((i32(power) + 127) << 23))


@kernel
def clip(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@kernel
def interpolate(table: Array, place: float) -> float:
    """A table's value at a fractional index, level past either end."""
    place = min(max(place, 0.0), len(table) - 1.000001)
    below = int(place)
    return table[below] + (place - below) * (table[below + 1] - table[below])


@kernel
def count_below(rising: Array, value: float) -> int:
    """As `np.searchsorted`, which takes ten times as long to compile."""
    low, high = 0, len(rising)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rising[middle] < value else (low, middle)
    return low


@summing_kernel
def dot(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def below(limit: int) -> int:
    """A random whole number from 0 to limit − 1."""
    return int(np.random.random() * limit)


@kernel
def weighted_choice(probabilities: Array) -> int:
    """A random index, from one uniform number."""
    index, rest = 0, np.random.random() - probabilities[0]
    while rest > 0 and index < len(probabilities) - 1:
        index += 1
        rest -= probabilities[index]
    return index
