"""Numbers side by side in vector registers, as a type that kernels can compute with.

numba has no such type, and does not vectorise a loop whose state lives across many steps.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.core.datamodel import default_manager
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# Writes the code for one register, given the builder, the register's number and the arguments.
Emit = Callable[..., Any]
_DATA_FIELD = models.ArrayModel(default_manager, types.float64[:, ::1]).get_field_position("data")


class Lanes(types.Type):  # type: ignore[misc]
    """`count` registers of the type `register`.

    `load(array, row)` and `store(array, row, lanes)` read a C-ordered array as rows with a column
    for each lane. `store` returns what it stored, and `prefetch(array, row)` asks memory for a row
    ahead of its use. `zero()` is 0 in every lane, and `larger(one, other)` takes floats.
    """

    def __init__(self, register: ir.VectorType, count: int) -> None:
        super().__init__(f"Lanes({count} of {register})")
        self.register, self.registers = register, ir.ArrayType(register, count)
        self.load, self.store = self.instruction(self._load), self.instruction(self._store)
        self.prefetch = self.instruction(self._prefetch)
        self.larger = self.instruction(self._larger)
        self.zero = self.instruction(lambda builder, number: register(None))

    def instruction(self, emit: Emit) -> Any:
        """A function that kernels can call, and that returns lanes."""

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return self._in_each_register(emit, builder, cgutils.unpack_tuple(builder, values[0]))

        def typer(context: Any, *arguments: Any) -> Any:
            return self(types.StarArgTuple.from_types(arguments)), generate

        return intrinsic(typer)

    def reduction(self, name: str) -> Any:
        """A function from one register of doubles to a number, by LLVM's "fadd" or "fmax"."""

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            double = self.register.element
            given = [double(-0.0)] if name == "fadd" else []
            given.append(builder.extract_value(values[0], 0))
            kind = ir.FunctionType(double, [value.type for value in given])
            full_name = f"llvm.vector.reduce.{name}.v{self.register.count}f64"
            function = cgutils.get_or_insert_function(builder.module, kind, full_name)
            return builder.call(function, given, fastmath=("reassoc",))

        return intrinsic(lambda context, lanes: (types.float64(self), generate))

    def define_operators(self, names: Mapping[Callable[..., Any], str], **options: Any) -> None:
        """`names` gives LLVM's instruction for each of Python's operators."""

        def generate(name: str, context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operation = partial(getattr(builder, name), **options)
            return self._in_each_register(lambda _, __, a, b: operation(a, b), builder, values)

        for function, name in names.items():
            type_callable(function)(lambda _: lambda a, b: self if a == b == self else None)
            lower_builtin(function, self, self)(partial(generate, name))

    def repeated(self, builder: Any, value: Any) -> Any:
        """For an instruction: a register with one number in every lane."""
        first = builder.insert_element(self.register(None), value, cgutils.int32_t(0))
        places = ir.VectorType(cgutils.int32_t, self.register.count)
        return builder.shuffle_vector(first, first, places(None))

    def _in_each_register(self, emit: Emit, builder: Any, values: Sequence[Any]) -> Any:
        results = []
        for i in range(self.registers.count):
            own = [builder.extract_value(v, i) if v.type == self.registers else v for v in values]
            results.append(emit(builder, i, *own))
        return cgutils.pack_array(builder, results)

    def _address(self, builder: Any, number: int, array: Any, row: Any) -> Any:
        rows = builder.extract_value(array, _DATA_FIELD)
        rows = builder.bitcast(rows, self.register.as_pointer())
        first = builder.mul(builder.zext(row, cgutils.intp_t), cgutils.intp_t(self.registers.count))
        return builder.gep(rows, [builder.add(first, cgutils.intp_t(number))])

    def _larger(self, builder: Any, number: int, one: Any, other: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", one, other), one, other)

    def _load(self, builder: Any, number: int, array: Any, row: Any) -> Any:
        return builder.load(self._address(builder, number, array, row), align=2)

    def _prefetch(self, builder: Any, number: int, array: Any, row: Any) -> Any:
        address = builder.bitcast(self._address(builder, number, array, row), cgutils.voidptr_t)
        # For reading, into every cache, and as data.
        given = [address, *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given
        )
        return self.register(None)

    def _store(self, builder: Any, number: int, array: Any, row: Any, value: Any) -> Any:
        builder.store(value, self._address(builder, number, array, row), align=2)
        return value


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.registers))
