"""Arrays that stay in device memory between launches."""

import os
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import library
from ._session import Allocation
from .errors import Error

if TYPE_CHECKING:
    from .interpreter import Interpreter


class DeviceArray:
    """An array in device memory, made by Interpreter.to_device.

    It survives %reset, and lasts until its interpreter closes. If its CUDA context is reset or
    destroyed, using it raises Error.
    """

    def __init__(self, interpreter: "Interpreter", array: ArrayLike) -> None:
        host = np.asarray(array, order="C")
        if host.dtype.hasobject:
            raise TypeError("an array of Python objects cannot go to the device")
        self.shape: tuple[int, ...] = host.shape
        self.dtype: np.dtype[Any] = host.dtype
        self._memory: Allocation | None = None
        self._interpreter = interpreter
        if host.nbytes:
            session = interpreter._session
            self._memory = session.allocate(host.nbytes)
            weakref.finalize(self, session.unused.append, self._memory)
            session.call(library.tandem_copy, self.address, host.ctypes.data, host.nbytes)

    @property
    def address(self) -> int:
        """The device address, or 0 if the array is empty."""
        if not self._memory:
            return 0
        session = self._interpreter._session
        with session.lock:
            handle = session.handle if os.getpid() == session.process else None
            if handle and not self._memory.is_live(handle):
                raise Error("the array's memory has gone, as it does when the device is reset")
        return self._memory.address

    def numpy(self) -> NDArray[Any]:
        """Returns a copy in host memory."""
        host = np.empty(self.shape, self.dtype)
        if host.nbytes:
            session = self._interpreter._session
            session.call(library.tandem_copy, host.ctypes.data, self.address, host.nbytes)
        return host

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a DeviceArray cannot be read on the host without a copy")
        return np.asarray(self.numpy(), dtype)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self._interpreter._session.handle:
            raise Error("the array's interpreter is closed")
        return {
            "shape": self.shape,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "data": (self.address, False),
            "strides": None,
            "stream": None,
            "version": 3,
        }

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"
