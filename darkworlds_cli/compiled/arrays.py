"""The kinds of array that compiled functions declare. All are contiguous, and in C's order."""

from typing import Annotated

from darkworlds_cli.sky import Array

Vector = Annotated[Array, "float64", 1]
Matrix = Annotated[Array, "float64", 2]
Cube = Annotated[Array, "float64", 3]
Integers = Annotated[Array, "int64", 1]
IntegerMatrix = Annotated[Array, "int64", 2]
Mask = Annotated[Array, "bool", 2]
Rows = Annotated[Array, "float32", 2]  # for the loops that vectorise
