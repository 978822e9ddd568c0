"""One TandemInterpreter, and the frame around each call on it: its lock, output and errors."""

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _display, _native, _output
from ._native import Status, decode, libc, library
from .errors import CellError, Error, FatalError


def _print(text: str) -> None:
    if text:
        _output.flush()
        print(text, end="", flush=True)


class HeldInterrupt:
    """Puts Python's handling of Ctrl-C off until the block ends, so that no call is left half made.

    While the library runs a cell, its own handler is in the place of this one.
    """

    def __enter__(self) -> "HeldInterrupt":
        self.has_come = False
        self.handler: Any = signal.getsignal(signal.SIGINT)
        self.holds = (
            callable(self.handler) and threading.current_thread() is threading.main_thread()
        )
        if self.holds:
            signal.signal(signal.SIGINT, self._note)
        return self

    def _note(self, *_: object) -> None:
        self.has_come = True

    def deliver(self) -> None:
        if self.has_come:
            self.has_come = False
            (self.handler if self.holds else signal.default_int_handler)(signal.SIGINT, None)

    def __exit__(self, *_: object) -> None:
        if self.holds:
            signal.signal(signal.SIGINT, self.handler)
        self.deliver()


class Allocation(NamedTuple):
    """Device memory. The id tells it from what has its address after a reset of the device."""

    address: int
    id: int

    def is_live(self, handle: int) -> bool:
        return bool(self.id and library.tandem_allocation_id(handle, self.address) == self.id)

    def free(self, handle: int) -> bool:
        """Says whether Ctrl-C came meanwhile."""
        if not self.is_live(handle):
            return False
        library.tandem_deallocate(handle, self.address)
        return bool(library.tandem_result(handle)[0].was_interrupted)


class Session:
    def __init__(self, options: _native.Options) -> None:
        self.lock = threading.RLock()
        self.process = os.getpid()
        self.is_busy = False
        self.refusal: Error | None = None
        self.raised: BaseException | None = None
        self.keeps_value, self.value = False, ""
        # Device memory, and that of it which is no longer used. The garbage collector may run
        # in the middle of a call, so memory is given back at the start of the next.
        self.allocations: set[Allocation] = set()
        self.unused: list[Allocation] = []
        self.handle: int | None = None
        # The library calls these for as long as the interpreter lives.
        self.options = options
        options.catch_signals = True
        options.on_message = _native.OnMessage(self._shielded(self._on_message))
        options.on_display = _native.OnDisplay(self._shielded(self._on_display))
        problem = ctypes.c_char_p()
        self.handle = library.tandem_create(options, problem)
        if not self.handle:
            error = Error(decode(problem.value or b""))
            libc.free(problem)
            raise error

    def _shielded(self, callback: Callable[..., None]) -> Callable[..., None]:
        """Neither Ctrl-C's jump out of a cell nor an exception may cross the other's frames."""

        def shielded(*arguments: Any) -> None:
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                callback(*arguments)
            except BaseException as error:
                self.raised = self.raised or error
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

        return shielded

    def _on_message(self, kind: int, text: bytes, _data: None) -> None:
        # While the interpreter is being made or destroyed, there is no result to read these from.
        if kind == _native.Message.DIAGNOSTIC and not self.handle:
            print(decode(text), end="", file=sys.stderr)
        elif kind == _native.Message.VALUE and self.keeps_value:
            _print(self.value)  # Only the last is the call's own.
            self.value = decode(text)
        elif kind != _native.Message.DIAGNOSTIC:
            _print(decode(text))

    def _on_display(self, display: Any, _data: None) -> None:
        _output.flush()
        _display.show(display.contents)

    def ready(self) -> int:
        """The TandemInterpreter, if it can be called. The caller holds the lock."""
        if os.getpid() != self.process:
            raise Error("an interpreter cannot be used after a fork; use the 'spawn' start method")
        if not self.handle:
            raise self.refusal or Error("the interpreter is closed")
        if self.is_busy:
            raise Error("a cell cannot call the interpreter that is running it")
        return self.handle

    def call(self, function: Callable[..., Any], *arguments: Any, keeps_value: bool = False) -> Any:
        """Calls function(interpreter, *arguments), and raises what its result stands for.

        A final expression is printed or, with keeps_value, left in `value`.
        """
        with self.lock, HeldInterrupt() as interrupt:
            handle = self.ready()
            self.is_busy, self.keeps_value, self.value = True, keeps_value, ""
            try:
                with _output.forwarding():
                    while self.unused:
                        memory = self.unused.pop()
                        self.allocations.remove(memory)
                        interrupt.has_come |= memory.free(handle)
                    interrupt.deliver()
                    answer = function(handle, *arguments)
            finally:
                self.is_busy = False
            self._conclude(library.tandem_result(handle).contents)
            return answer

    def allocate(self, size: int) -> Allocation:
        with self.lock:
            address = self.call(library.tandem_allocate, size)
            memory = Allocation(address, library.tandem_allocation_id(self.handle, address))
            self.allocations.add(memory)
            return memory

    def _conclude(self, result: _native.Result) -> None:
        diagnostics = decode(result.diagnostics)
        raised, self.raised = self.raised, None
        if result.status == Status.FATAL:
            self.handle, self.refusal = None, FatalError(diagnostics)
            raise self.refusal
        if result.was_interrupted:
            raise KeyboardInterrupt(diagnostics.rstrip("\n"))
        if result.status == Status.FAILED:
            raise CellError(diagnostics)
        if status := result.has_exit_status and result.exit_status:
            raise CellError(f"{diagnostics}error: the program ended with status {status}\n", status)
        if diagnostics:
            print(diagnostics, end="", file=sys.stderr)
        if raised:
            raise raised

    def close(self, waits: bool) -> None:
        if os.getpid() != self.process or not self.lock.acquire(waits):
            return
        try:
            if self.is_busy:
                raise Error("a cell cannot close the interpreter that is running it")
            handle, self.handle = self.handle, None
            if handle:
                for memory in self.allocations:
                    memory.free(handle)
                with HeldInterrupt(), _output.forwarding():
                    library.tandem_destroy(handle)
        finally:
            self.lock.release()
