"""Integer ONNX graphs, written as ordinary expressions over values that carry their ranges.

Every operation checks that its result fits its type, so a graph that builds cannot overflow.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgeface.arrays import Array

OPSET, IR_VERSION = 18, 8  # newer ones do not load in every onnxruntime that we support

Shape = Sequence[int | str]
_ONNX_TYPES = {"uint8": 2, "int32": 6, "int64": 7, "bool": 9}


class Graph:
    def __init__(self) -> None:
        self._nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        self._constants: dict[tuple[str, tuple[int, ...], bytes], str] = {}
        self._inputs: list[tuple[Value, Shape]] = []

    def input(self, name: str, shape: Shape, low: int, high: int, dtype: str = "int32") -> "Value":
        self._inputs.append((Value(self, name, dtype, low, high), shape))
        return self._inputs[-1][0]

    def constant(self, values: Any, dtype: str = "int32") -> "Value":
        exact = np.asarray(values, np.int64)
        key = (dtype, exact.shape, exact.astype(dtype).tobytes())
        name = self._constants.setdefault(key, f"c{len(self._constants)}")
        return Value(self, name, dtype, int(exact.min()), int(exact.max()))

    def node(
        self, op: str, inputs: Sequence["Value"], dtype: str, low: int, high: int, **attributes: Any
    ) -> "Value":
        name = f"{op.lower()}{len(self._nodes)}"
        self._nodes.append((op, [value.name for value in inputs], name, attributes))
        return Value(self, name, dtype, low, high)

    def concat(self, values: Sequence["Value"], axis: int) -> "Value":
        low, high = min(value.low for value in values), max(value.high for value in values)
        return (
            values[0]
            if len(values) == 1
            else self.node("Concat", values, values[0].dtype, low, high, axis=axis)
        )

    def serialize(self, outputs: Mapping[str, tuple["Value", Shape]]) -> bytes:
        from onnx import helper

        names = {value.name: name for name, (value, _) in outputs.items()}

        def described(value: Value, shape: Shape) -> Any:
            return helper.make_tensor_value_info(
                names.get(value.name, value.name), _ONNX_TYPES[value.dtype], shape
            )

        graph = helper.make_graph(
            [
                helper.make_node(
                    op, [names.get(i, i) for i in inputs], [names.get(out, out)], out, **attributes
                )
                for op, inputs, out, attributes in self._nodes
            ],
            "edgeface",
            [described(*entry) for entry in self._inputs],
            [described(*entry) for entry in outputs.values()],
            [
                helper.make_tensor(name, _ONNX_TYPES[dtype], shape, data, raw=True)
                for (dtype, shape, data), name in self._constants.items()
            ],
        )
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="edgeface"
        )
        return bytes(model.SerializeToString())


@dataclass(frozen=True, eq=False)
class Value:
    graph: Graph
    name: str
    dtype: str
    low: int
    high: int

    def __post_init__(self) -> None:
        if (
            self.dtype != "bool"
            and not np.iinfo(self.dtype).min <= self.low <= self.high <= np.iinfo(self.dtype).max
        ):
            raise OverflowError(
                f"{self.name} spans {self.low} to {self.high}, which {self.dtype} cannot hold"
            )

    @property
    def peak(self) -> int:
        return max(-self.low, self.high)

    def _lift(self, other: "Operand") -> "Value":
        return other if isinstance(other, Value) else self.graph.constant(other)

    def _binary(self, op: str, other: "Operand", bound: Any) -> "Value":
        right = self._lift(other)
        corners = [bound(a, b) for a in (self.low, self.high) for b in (right.low, right.high)]
        return self.graph.node(op, [self, right], "int32", min(corners), max(corners))

    def _moved(self, op: str, *arguments: Any, **attributes: Any) -> "Value":
        inputs = [self, *(self.graph.constant(argument, "int64") for argument in arguments)]
        return self.graph.node(op, inputs, self.dtype, self.low, self.high, **attributes)

    def within(self, low: int, high: int) -> "Value":
        """State a bound that intervals cannot see. The caller says why it holds."""
        return replace(self, low=max(low, self.low), high=min(high, self.high))

    def __add__(self, other: "Operand") -> "Value":
        return self._binary("Add", other, lambda a, b: a + b)

    def __sub__(self, other: "Operand") -> "Value":
        return self._binary("Sub", other, lambda a, b: a - b)

    def __rsub__(self, other: int) -> "Value":
        return self._lift(other) - self

    def __mul__(self, other: "Operand") -> "Value":
        product = self._binary("Mul", other, lambda a, b: a * b)
        return product.within(0, product.high) if other is self else product

    def div(self, other: "Operand") -> "Value":
        """Rounds toward zero, as C does and Python's // does not."""
        if self._lift(other).low < 1:
            raise OverflowError(f"{self.name} may be divided by zero")
        return self._binary("Div", other, lambda a, b: a // b if a >= 0 else -(-a // b))

    def at_least(self, other: "Operand") -> "Value":
        return self._binary("Max", other, max)

    def at_most(self, other: "Operand") -> "Value":
        return self._binary("Min", other, min)

    def clip(self, low: int, high: int) -> "Value":
        return self.at_least(low).at_most(high)

    def __abs__(self) -> "Value":
        return self.graph.node("Abs", [self], "int32", 0, self.peak)

    def __lt__(self, other: Any) -> "Value":
        return self.graph.node("Less", [self, self._lift(other)], "bool", 0, 1)

    def __gt__(self, other: Any) -> "Value":
        return self.graph.node("Greater", [self, self._lift(other)], "bool", 0, 1)

    def choose(self, if_true: "Operand", if_false: "Operand") -> "Value":
        a, b = self._lift(if_true), self._lift(if_false)
        return self.graph.node("Where", [self, a, b], "int32", min(a.low, b.low), max(a.high, b.high))

    def cast(self, dtype: str = "int32") -> "Value":
        return self.graph.node("Cast", [self], dtype, self.low, self.high, to=_ONNX_TYPES[dtype])

    def reshape(self, *shape: int) -> "Value":
        """0 keeps an axis as it is."""
        return self._moved("Reshape", shape)

    def transpose(self, *axes: int) -> "Value":
        return self._moved("Transpose", perm=axes)

    def slice(self, axis: int, start: int, stop: int, step: int = 1) -> "Value":
        return self._moved("Slice", [start], [stop], [axis], [step])

    def pad(self, axes: Sequence[int], width: int, value: int) -> "Value":
        """With `value`, which lies within the range, on both sides of each axis."""
        constant = self.graph.constant
        inputs = [self, constant([width] * 2 * len(axes), "int64"), constant(value, self.dtype)]
        return self.graph.node("Pad", [*inputs, constant(axes, "int64")], self.dtype, self.low, self.high)

    def running_sum(self, count: int, axis: int) -> "Value":
        """Over an axis of at most `count` values, none negative."""
        return self.graph.node("CumSum", [self, self.graph.constant(axis)], "int32", 0, count * self.high)

    def take(self, indices: Array, axis: int) -> "Value":
        inputs = [self, self.graph.constant(indices)]
        return self.graph.node("Gather", inputs, self.dtype, self.low, self.high, axis=axis)

    def look_up(self, table: Array) -> "Value":
        """table[self], for rows of values and a uint8 table."""
        if self.low < 0 or self.high >= len(table):
            raise OverflowError(f"{self.name} may fall outside its table")
        entries = self.graph.constant(table[None], "uint8")
        # GatherElements is several times faster than Gather on single bytes.
        return self.graph.node(
            "GatherElements", [entries, self.reshape(1, -1)], "uint8", 0, entries.high, axis=1
        )

    def pick(self, indices: "Value") -> "Value":
        """self[0, indices], for one row of values and one of indices that lie within it."""
        return self.graph.node("GatherElements", [self, indices], self.dtype, self.low, self.high, axis=1)

    def sum(self, count: int, axis: int = -1) -> "Value":
        """Over an axis of at most `count` values, which stays with length 1."""
        inputs = [self, self.graph.constant([axis], "int64")]
        return self.graph.node(
            "ReduceSum", inputs, "int32", min(self.low, count * self.low), count * self.high
        )

    def max(self) -> "Value":
        return self._moved("ReduceMax", [-1])

    def argmax(self) -> "Value":
        return self.graph.node("ArgMax", [self], "int64", 0, 65535, axis=-1, keepdims=0).cast()

    def _product_bounds(self, matrix: Array, axis: int) -> tuple[int, int]:
        ends = np.stack([matrix.astype(np.int64) * self.low, matrix.astype(np.int64) * self.high])
        return int(ends.min(axis=0).sum(axis=axis).min()), int(ends.max(axis=0).sum(axis=axis).max())

    def __matmul__(self, matrix: Array) -> "Value":
        bounds = self._product_bounds(matrix, -2)
        if self.dtype == "int32":
            return self.graph.node("MatMul", [self, self.graph.constant(matrix)], "int32", *bounds)
        # uint8 by int8 saturates on x86 without VNNI, so signed weights are stored around a zero point.
        zero = 128 if matrix.min() < 0 else 0
        operands = [self.graph.constant(values, "uint8") for values in (matrix.astype(int) + zero, 0, zero)]
        return self.graph.node("MatMulInteger", [self, *operands], "int32", *bounds)

    def premultiplied(self, matrix: Array) -> "Value":
        return self.graph.node(
            "MatMul", [self.graph.constant(matrix), self], "int32", *self._product_bounds(matrix, -1)
        )

    def dot_rows(self, other: "Value", count: int) -> "Value":
        """self @ other.T, for rows of `count` values."""
        bound = count * self.peak * other.peak
        return self.graph.node("MatMul", [self, other.transpose(1, 0)], "int32", -bound, bound)


Operand = Value | int | Array
