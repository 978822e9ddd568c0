"""Launching from Python: what each kind of parameter takes, and what it refuses."""

import ctypes
import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tandem

SAXPY = """__global__ void saxpy(int n, float a, const float *__restrict__ x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}"""


def floats(count=4):
    return np.arange(count, dtype=np.float32)


class Foreign:
    """Stands for another library's array, which offers only __cuda_array_interface__."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


def test_numpy_arrays_are_copied_to_the_device_and_back(cuda):
    cuda.eval(SAXPY)
    saxpy, x, y = cuda.kernel("saxpy"), floats(1000), np.ones((10, 100), np.float32)
    x.flags.writeable = False
    saxpy[4, 256](1000, 2, x, y)
    assert np.array_equal(y.ravel(), 2 * x + 1)
    assert saxpy.parameters == ["int", "float", "const float *", "float *"]
    saxpy[1, 1](0, 1.0, floats(0), None)


@pytest.mark.parametrize(
    "index, value, error, message",
    [
        (0, 1.0, TypeError, "expected int32, not float"),
        (0, 2**31, OverflowError, "does not fit in int32"),
        (0, floats(), TypeError, "not ndarray"),
        (1, "2", TypeError, "expected float32, not str"),
        (1, 1e39, OverflowError, "does not fit in float32"),
        (1, 1j, TypeError, "not complex"),
        (2, np.zeros(4), TypeError, "array of float32, not of float64"),
        (2, np.zeros(4, ">f4"), TypeError, "not of >f4"),
        (2, np.zeros(4, np.int32), TypeError, "not of int32"),
        (2, [1.0], TypeError, "not list"),
        (2, 4096, TypeError, "not int"),
        (2, floats(8)[::2], TypeError, "not C-contiguous"),
        (2, floats().reshape(2, 2).T, TypeError, "not C-contiguous"),
        (2, np.ma.masked_less(floats(), 1), TypeError, "mask"),
        (3, np.frombuffer(bytes(16), np.float32), TypeError, "read-only"),
    ],
)
def test_wrong_arguments_are_refused(cuda, index, value, error, message):
    cuda.eval(SAXPY)
    arguments = [4, 2.0, floats(), floats()]
    arguments[index] = value
    with pytest.raises(error, match=rf"argument {index + 1} of saxpy\(int, .*{message}"):
        cuda.kernel("saxpy")[1, 4](*arguments)


def test_wrong_launches_are_refused(cuda):
    cuda.eval(SAXPY + "void host() {} template <class T> __global__ void any(T) {}")
    saxpy, y = cuda.kernel("saxpy"), floats()
    with pytest.raises(TypeError, match="takes 4 arguments, not 1"):
        saxpy[1, 1](1)
    with pytest.raises(ValueError, match="grid"):
        saxpy[2**32 + 1, 1](4, 1, y, y)
    with pytest.raises(tandem.CellError, match="2048"):
        saxpy[1, 2048](4, 1, y, y)
    with pytest.raises(tandem.CellError, match="saxpy"):
        saxpy[1, 4](4, 1, None, y)
    assert np.array_equal(y, floats())
    for name, message in [
        ("absent", "undeclared"),
        ("host", "not a kernel"),
        ("any", "template arguments"),
        ("saxpy); exit(1", "not a name"),
    ]:
        with pytest.raises(tandem.CellError, match=message):
            cuda.kernel(name)


def test_views_of_one_array_overlap_on_the_device(cuda):
    cuda.eval("__global__ void both(int *a, int *b) { a[1] = 5; b[1] = b[0] + 1; }")
    values = np.zeros(4, np.int32)
    cuda.kernel("both")[1, 1](values[:2], values[1:3])
    assert list(values) == [0, 5, 6, 0]


def test_every_kind_of_parameter(cuda):
    cuda.eval(
        """#include <cuda_fp16.h>
        enum class Mode : short { off, on };
        struct Pair { int i; double d; };
        struct Hidden;
        extern "C" __global__ void all(double *out, bool b, Mode m, size_t big, half h, float3 v,
            Pair p, Pair q, const Pair *ps, const float4 *fours, const int (*rows)[2],
            const float2 *z, const char *text, const void *any, Hidden *) {
          double got[] = {1. * b, 1. * (int)m, 1. * (big >> 63), __half2float(h), v.z, p.d, 1. * q.i,
              ps[1].d, fours[1].y, 1. * rows[1][1], z->y, 1. * text[1], *(const float *)any};
          memcpy(out, got, sizeof got);
        }"""
    )

    class Pair(ctypes.Structure):
        _fields_ = [("i", ctypes.c_int), ("d", ctypes.c_double)]

    out = np.zeros(13)
    pairs = np.array([(1, 2.5), (3, 4.5)], np.dtype("i4,f8", align=True))
    arguments = [out, True, 1, 2**63, 0.25, (1, 2, 3), pairs[0], Pair(9, 0), pairs, floats(8)]
    arguments += [np.arange(4, dtype=np.int32).reshape(2, 2), np.array([7j], np.complex64)]
    arguments += [np.array(b"AB"), floats()[2:], None]
    cuda.kernel("all")[1, 1](*arguments)
    assert list(out) == [1, 1, 1, 0.25, 3, 2.5, 9, 4.5, 5, 3, 7, 66, 2]
    for index, wrong in [(1, 2), (5, (1, 2)), (6, 1), (8, pairs.astype("i4,f4")), (9, floats(6))]:
        with pytest.raises(TypeError, match=f"argument {index + 1} "):
            cuda.kernel("all")[1, 1](*arguments[:index], wrong, *arguments[index + 1 :])


def test_templates_shapes_and_shared_memory(cuda):
    cuda.eval(
        """namespace ns { template <class T, int N> __global__ void sizes(T *out) {
          extern __shared__ int scratch[];
          scratch[99] = N;
          out[0] = gridDim.y, out[1] = blockDim.z, out[2] = scratch[99];
        } }"""
    )
    out = np.zeros(3, np.int64)
    cuda.kernel("ns::sizes<long, -4>")[(1, 2), (1, 1, 3), 400](out)
    assert list(out) == [2, 3, -4]


def test_a_kernel_follows_its_definition(cuda):
    cuda.eval("__global__ void set(int *v) { *v = 1; }")
    kernel, value = cuda.kernel("set"), np.zeros(1, np.int32)

    def launch(*more):
        kernel[1, 1](value, *more)
        return value[0]

    assert launch() == 1
    cuda.eval("__global__ void set(int *v) { *v = 2; }")
    assert launch() == 2
    cuda.eval("__global__ void set(int *v, int n) { *v = n; }")
    cuda.eval("__global__ void set(int *v, float n) { *v = -n; }")
    assert (launch(), launch(3), launch(3.0)) == (2, 3, -3)
    cuda.kernel("set(int *, float)")[1, 1](value, 4)
    assert value[0] == -4
    cuda.eval("%undo 3")
    assert launch() == 1
    cuda.eval("%reset")
    with pytest.raises(tandem.CellError, match="undeclared"):
        launch()


def test_device_arrays_are_not_copied(cuda):
    x, y = cuda.to_device(floats()), cuda.to_device(floats())
    cuda.eval("cudaDeviceReset();\n%reset")
    cuda.eval(SAXPY + "__global__ void where(const void *p, size_t *out) { *out = (size_t)p; }")
    saxpy, address = cuda.kernel("saxpy"), np.zeros(1, np.uint64)
    cuda.kernel("where")[1, 1](Foreign(x), address)
    assert address[0] == x.address
    saxpy[1, 4](4, 2, x, Foreign(y, strides=(4,), stream=1))
    assert np.array_equal(y, 3 * floats())
    with pytest.raises(TypeError, match="contiguous"):
        saxpy[1, 2](2, 2, x, Foreign(y, shape=(2,), strides=(8,)))
    with pytest.raises(TypeError, match="aligned"):
        saxpy[1, 2](2, 2, x, Foreign(y, shape=(2,), data=(y.address + 1, False)))
    with pytest.raises(tandem.CellError, match="argument 4 is not in memory"):
        saxpy[1, 4](4, 2, x, Foreign(y, data=(address.ctypes.data, False)))


def test_unused_device_memory_is_freed(cuda):
    cuda.eval(
        """__managed__ float *seen;
        __global__ void note(float *p, bool fails) { seen = p; if (fails) __trap(); }
        bool is_allocated() {
          cudaPointerAttributes found;
          return !cudaPointerGetAttributes(&found, seen) && found.type == cudaMemoryTypeDevice;
        }"""
    )
    note, held = cuda.kernel("note")[1, 1], cuda.to_device(floats())
    note(held, False)
    assert cuda.eval("is_allocated()")
    del held
    gc.collect()
    assert not cuda.eval("is_allocated()")
    note(floats(), False)
    assert not cuda.eval("is_allocated()")
    with pytest.raises(tandem.CellError):
        note(floats(), True)
    assert not cuda.eval("is_allocated()")


def run_on_standin(program, folder):
    build = os.environ.get("TANDEM_BUILD", Path(__file__).parents[3] / "build")
    driver = {"LD_LIBRARY_PATH": f"{build}/tests/device/driver/standin", "STANDIN_TRACE": "trace"}
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, cwd=folder, env=os.environ | driver, text=True)


def test_on_a_gpu_only_host_arrays_are_copied(tmp_path):
    """With the stand-in driver, which records calls and runs no kernels."""
    program = f"""if True:
        import numpy as np, pathlib, tandem
        cuda, trace = tandem.Interpreter("gpu"), pathlib.Path("trace")
        cuda.eval({SAXPY!r})
        host = np.ones(4, "f4")
        there = cuda.to_device(host)
        for x, y in (there, there), (host, there), (there, host):
            seen = len(trace.read_text())
            cuda.kernel("saxpy")[1, 4](4, 2, x, y)
            calls = trace.read_text()[seen:]
            print(calls.count("cuMemcpy"), calls.count("cuLaunchKernel"))"""
    assert run_on_standin(program, tmp_path) == "0 1\n1 1\n2 1\n"


def test_an_array_destroyed_by_a_reset_is_refused_and_frees_nothing(tmp_path):
    """The embedding program resets the device, and the stand-in driver then reuses the address."""
    program = f"""if True:
        import ctypes, gc, numpy as np, pytest, tandem
        cuda = tandem.Interpreter("gpu")
        cuda.eval({SAXPY!r})
        old, older = cuda.to_device(np.zeros(4, "f4")), cuda.to_device(np.zeros(4, "f4"))
        addresses = {{old.address, older.address}}
        ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxReset_v2(100)
        new = cuda.to_device(np.ones(4, "f4"))
        cuda.eval("void *p; cudaMalloc(&p, 16);")
        assert {{new.address, int(cuda.eval("(size_t)p"))}} == addresses
        for array in old, older:
            with pytest.raises(tandem.Error, match="memory has gone"):
                array.numpy()
            with pytest.raises(tandem.Error, match="memory has gone"):
                cuda.kernel("saxpy")[1, 4](4, 2, array, new)
        del old, older, array
        gc.collect()
        print(new.numpy().sum(), int(cuda.eval("(int)cudaFree(p)")))"""
    assert run_on_standin(program, tmp_path) == "4.0 0\n"
