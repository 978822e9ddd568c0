"""The calls in an extension's host code that go through support.cpp, by their linker names."""

from .._native import Hook, encode


def _hook(pattern: str, **functions: str) -> Hook:
    names = {when: encode(f"tandem_torch_{name}") for when, name in functions.items()}
    return Hook(pattern=encode(pattern), **names)


# The operators that an extension registers are removed when it is replaced.
_EVERY_EXTENSION = [_hook(r"^_ZN5torch7LibraryC[12]ENS0_4Kind", before="note_library")]

# PyTorch's next operator would not notice a failed launch, since it has a CUDA runtime of its own.
_CUDA_ON_GPU = [_hook(r"^__tandem_ignore_launch$", after="finish")]

# A fault skips the frames inside the guard, so it stands as near to the user's function as it can.
_GUARDED = [
    r"^_ZNO8pybind116detail15argument_loaderI.*E9call_implI",
    r"^_ZN3c104impl6detail\d+WrapFunctionInto(Runtime)?Functor_I.*EclE",
    r"^_ZN.*8backwardEPN5torch8autograd15AutogradContextE",
]
_HOST_FAULTS = [
    _hook("|".join(_GUARDED), around="guard"),
    *(
        Hook(pattern=b"^__cxa_guard_%s$" % step, instead=b"__tandem_guard_" + step)
        for step in (b"acquire", b"release", b"abort")
    ),
]

_ENTRY_POINTS = [
    r"8pybind1112cpp_function10dispatcherE",
    r"3c104impl28wrap_kernel_functor_unboxed_I.*E4callEPNS_14OperatorKernelE",
    r"5torch8autograd7CppNodeI.*E5applyE",
]
_MEMORY_USERS = [
    r"cuda(Launch(?!HostFunc)|Mem(cpy|set|Prefetch)|GraphLaunch|PointerGetAttributes)",
    r"cu(Launch(?!HostFunc)|Mem(cpy|set)|GraphLaunch)",
    r"cu(blas|solver|sparse)(?!\w*(Create|Destroy|Get(Status|Stream)|SetStream))[A-Z]",
    r"cufft(Xt)?Exec",
    r"curandGenerate",
]

# CPU tensors stand for CUDA tensors, and are lent to the CPU device for each call that may use them.
_CUDA_ON_CPU_DEVICE = [
    _hook(r"^tandem_torch_treats_cpu_as_cuda$", instead="true"),
    _hook(r"^_ZN5torch4cuda12is_availableEv$", instead="true"),
    _hook(r"^_ZN5torch4cuda12device_countEv$", instead="device_count"),
    _hook(r"^_ZN5torch4cuda11synchronizeEl$", instead="synchronize"),
    _hook(r"^_ZN3c106DeviceC[12]ENS_10DeviceTypeEa$", instead="make_device"),
    _hook(r"^_ZN3c106DeviceC[12]ERK(NSt7__cxx1112basic_string|Ss)", instead="parse_device"),
    _hook(r"^_ZNK3c106Device5indexEv$", instead="device_index"),
    _hook(r"^_ZNK2at10TensorBase10get_deviceEv$", instead="tensor_device"),
    _hook(r"^_ZNR5torch7Library5_implEPKc", before="register_for_cpu"),
    _hook(r"^_ZNK2at10TensorBase\d+(const_|mutable_)?data_ptr[IE]", before="note_tensor"),
    _hook(f"^_ZN({'|'.join(_ENTRY_POINTS)})", before="enter", after="leave"),
    _hook(r"^cudaLaunch(Cooperative)?Kernel(_ptsz)?$", before="begin_launch", after="end_work"),
    _hook(r"^cudaLaunchKernelExC(_ptsz)?$", before="begin_launch_ex", after="end_work"),
    _hook(f"^({'|'.join(_MEMORY_USERS)})", before="begin_work", after="end_work"),
]


def choose(uses_cuda: bool, is_gpu: bool) -> list[Hook]:
    if is_gpu:
        return _EVERY_EXTENSION + (_CUDA_ON_GPU if uses_cuda else [])
    return _EVERY_EXTENSION + _HOST_FAULTS + (_CUDA_ON_CPU_DEVICE if uses_cuda else [])
