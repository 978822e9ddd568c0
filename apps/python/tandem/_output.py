"""Brings what cells print to sys.stdout and sys.stderr, where those are not the process's own.

C's two streams are pointed at pipes while a call runs. Descriptors 1 and 2 are left alone: a
replacement for sys.stdout may itself write to them, and the compiler processes inherit them.
"""

import codecs
import contextvars
import ctypes
import os
import select
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from ._native import libc

LINE_BUFFERED = 1
PIPE_BYTES = 1 << 16
PUMP = "tandem output"


class _File(ctypes.Structure):
    """The start of glibc's FILE."""

    _fields_ = [
        ("flags", ctypes.c_int),
        ("pointers", ctypes.c_void_p * 13),
        ("fileno", ctypes.c_int),
    ]


def _c_stream(name: str) -> "ctypes._Pointer[_File]":
    return ctypes.pointer(_File.from_address(ctypes.c_void_p.in_dll(libc, name).value or 0))


class _Diversion:
    """One of C's streams, on its way to one of Python's."""

    def __init__(self, name: str) -> None:
        self.target: TextIO | None = getattr(sys, name)
        self.stream = _c_stream(name)
        self.original: int = self.stream.contents.fileno
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.reader, self.writer = os.pipe()
        os.set_blocking(self.reader, False)
        libc.setvbuf(self.stream, None, LINE_BUFFERED, 0)
        self.stream.contents.fileno = self.writer

    def forward(self) -> None:
        # What cannot be written is dropped, as printf drops it: the cell must not be left waiting.
        with suppress(Exception):
            text = self.decoder.decode(os.read(self.reader, PIPE_BYTES))
            if self.target:
                self.target.write(text)

    def end(self) -> None:
        libc.flockfile(self.stream)  # A thread that a cell left running may be writing.
        self.stream.contents.fileno = self.original
        libc.funlockfile(self.stream)


class _Pump:
    """Empties the pipes on a thread of its own, so that output is live and a cell never blocks."""

    def __init__(self, names: list[str]) -> None:
        self.lock = threading.RLock()
        self.stop = os.eventfd(0)
        self.diversions = [_Diversion(name) for name in names]
        # By the context, a notebook knows which cell the output belongs to.
        self.thread = threading.Thread(
            target=contextvars.copy_context().run, args=(self.run,), name=PUMP, daemon=True
        )

    def run(self) -> None:
        watched = select.poll()
        for descriptor in self.stop, *(each.reader for each in self.diversions):
            watched.register(descriptor, select.POLLIN)
        while self.stop not in dict(watched.poll()):
            self.forward()

    def forward(self) -> None:
        with self.lock:
            for each in self.diversions:
                each.forward()

    def end(self) -> None:
        for each in self.diversions:
            each.end()
        os.eventfd_write(self.stop, 1)
        if self.thread.ident:
            self.thread.join()
        self.forward()
        for each in self.diversions:
            os.close(each.reader)
            os.close(each.writer)
        os.close(self.stop)


# C's streams belong to the process, so calls on several threads share one pump.
_lock = threading.RLock()
_pump: _Pump | None = None
_calls = 0


def _start_pump() -> _Pump | None:
    names = [
        name
        for name in ("stdout", "stderr")
        if getattr(sys, name) is not getattr(sys, f"__{name}__")
    ]
    if not names:
        return None
    pump = _Pump(names)
    try:
        pump.thread.start()
    except RuntimeError:  # Python is shutting down.
        pump.end()
        return None
    return pump


def flush() -> None:
    """Puts all that C has printed ahead of what Python prints next."""
    libc.fflush(_c_stream("stdout"))
    libc.fflush(_c_stream("stderr"))
    if _pump:
        _pump.forward()


@contextmanager
def forwarding() -> Iterator[None]:
    global _pump, _calls
    if threading.current_thread().name == PUMP:  # The garbage collector is closing an interpreter.
        yield
        return
    for stream in sys.__stdout__, sys.__stderr__:
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]
    with _lock:
        if not _pump:
            flush()
            _pump = _start_pump()
        _calls += 1
    try:
        yield
    finally:
        with _lock:
            _calls -= 1
            flush()
            if _pump and not _calls:
                pump, _pump = _pump, None
                pump.end()
