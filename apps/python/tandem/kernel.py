"""Kernels, and launching them with Python's values."""

import ctypes
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import Argument, Parameter
from ._native import encode, library

if TYPE_CHECKING:
    from .interpreter import Interpreter

Extent = int | Sequence[int]


class Overload:
    def __init__(self, native: _native.Kernel) -> None:
        self.native = native
        self.parameters = [Parameter(each) for each in native.parameters[: native.count]]
        self.signature = f"({', '.join(each.name for each in self.parameters)})"

    def convert(self, name: str, values: Sequence[Any]) -> list[Argument]:
        title = name.partition("(")[0] + self.signature
        if len(values) != len(self.parameters):
            raise TypeError(f"{title} takes {len(self.parameters)} arguments, not {len(values)}")
        arguments: list[Argument] = []
        try:
            for parameter, value in zip(self.parameters, values, strict=True):
                arguments.append(parameter.convert(value))
        except (TypeError, OverflowError) as error:
            raise type(error)(f"argument {len(arguments) + 1} of {title}: {error}") from None
        return arguments


class Overloads:
    """Owns the list of overloads that tandem_kernel_find returned, newest first."""

    def __init__(self, address: int) -> None:
        weakref.finalize(self, library.tandem_kernel_free, address)
        self.each: list[Overload] = []
        while address:
            self.each.append(Overload(_native.Kernel.from_address(address)))
            address = self.each[-1].native.next

    def choose(self, name: str, values: Sequence[Any]) -> tuple[Overload, list[Argument]]:
        """Picks the overload that needs the fewest conversions. A tie goes to the newest."""
        viable, refusals = [], []
        for overload in self.each:
            try:
                viable.append((overload, overload.convert(name, values)))
            except (TypeError, OverflowError) as error:
                refusals.append(error)
        if not viable:
            raise type(refusals[0])("\n".join(map(str, refusals)))
        return min(viable, key=lambda choice: sum(each.is_converted for each in choice[1]))


def _extent(what: str, extent: Any) -> tuple[int, ...]:
    sizes = [operator.index(size) for size in (extent if hasattr(extent, "__len__") else [extent])]
    if not 1 <= len(sizes) <= 3 or not all(0 < size < 1 << 32 for size in sizes):
        raise ValueError(f"a {what} is one to three positive 32-bit sizes, not {extent!r}")
    return (*sizes, 1, 1)[:3]


class Kernel:
    """A kernel from Interpreter.kernel. `kernel[grid, block](arguments...)` runs it and waits."""

    def __init__(self, interpreter: "Interpreter", name: str) -> None:
        self.name = name
        self._interpreter = interpreter
        self._overloads()

    def _overloads(self) -> Overloads:
        session, known = self._interpreter._session, self._interpreter._kernels
        with session.lock:
            if self.name not in known:
                found = session.call(library.tandem_kernel_find, encode(self.name))
                known[self.name] = Overloads(found)
            return known[self.name]

    @property
    def parameters(self) -> list[str]:
        """The types of the parameters. For an overloaded kernel, those of the newest overload."""
        return [each.name for each in self._overloads().each[0].parameters]

    def launch(self, grid: Extent, block: Extent, *values: Any, shared: int = 0) -> None:
        """Runs the kernel and waits for it. `shared` is the bytes of dynamic shared memory."""
        if not 0 <= operator.index(shared) < 1 << 32:
            raise ValueError(f"{shared} is not a size of shared memory")
        shape = _native.Shape(_extent("grid", grid), _extent("block", block), shared)
        session = self._interpreter._session
        with session.lock:
            overloads = self._overloads()
            overload, arguments = overloads.choose(self.name, values)
            packed = (_native.Argument * len(arguments))(
                *(_native.Argument(each.passing, each.address, each.size) for each in arguments)
            )
            session.call(library.tandem_launch, overload.native, ctypes.byref(shape), packed)

    def __getitem__(
        self, shape: tuple[Extent, Extent] | tuple[Extent, Extent, int]
    ) -> Callable[..., None]:
        if not isinstance(shape, tuple) or len(shape) not in (2, 3):
            raise TypeError(f"write {self.name}[grid, block] or {self.name}[grid, block, shared]")
        shared = shape[2] if len(shape) == 3 else 0
        return lambda *values: self.launch(shape[0], shape[1], *values, shared=shared)

    def __repr__(self) -> str:
        return f"<tandem.Kernel {self.name}>"
