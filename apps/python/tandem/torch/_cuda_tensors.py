"""Makes CPU tensors stand for CUDA tensors, through PyTorch's torch function modes.

A script relies on .cuda() to copy a CPU tensor, and to return a CUDA tensor as it is. So each
storage is labelled with the side that it would be on. One with no label, such as the result of an
extension or of autograd, passes for a CUDA tensor, and is copied in both directions.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_LABEL = "_tandem_is_cuda"
_CPU, _CUDA = torch.device("cpu"), torch.device("cuda", 0)
_Tensor = torch._C.TensorBase
# What a tensor that passes for a CUDA tensor answers, by the name of the property or method.
_ANSWERS = {"is_cuda": True, "is_cpu": False, "device": _CUDA, "get_device": 0}


def is_pytorch(frame: FrameType | None) -> bool:
    """Whether the code is PyTorch's own, which must see the truth so that it uses the CPU."""
    module = frame.f_globals.get("__name__", "") if frame else "torch"
    return bool(module == "torch" or module.startswith(("torch.", "tandem.")))


def _storage(tensor: Any) -> Any:
    is_plain = tensor.is_cpu and tensor.layout == torch.strided and torch._C._has_storage(tensor)
    try:
        return tensor.untyped_storage() if is_plain else None
    except (NotImplementedError, RuntimeError):  # A tensor under torch.func has none.
        return None


def _side(tensor: Any) -> bool | None:
    return getattr(_storage(tensor), _LABEL, None)


def _tensors(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple) and value and not isinstance(value[0], int | float):
        for each in value:
            yield from _tensors(each)


def _label(result: Any, is_cuda: bool, inputs: list[Any]) -> Any:
    """Labels the storages that the result does not share with the inputs."""
    for tensor in _tensors(result):
        storage = _storage(tensor)
        if storage is not None and not any(storage is each for each in inputs):
            setattr(storage, _LABEL, is_cuda)
    return result


def _names_cuda(device: Any) -> bool | None:
    """True for a CUDA device, False for the CPU, and None for anything else."""
    if isinstance(device, str):
        device = torch.device(device)
    elif type(device) is int:
        device = torch.device("cuda", device)
    if not isinstance(device, torch.device) or device.type not in ("cuda", "cpu"):
        return None
    if device.type == "cuda" and device.index:
        raise RuntimeError(f"CUDA error: invalid device ordinal; there is no {device}")
    return bool(device.type == "cuda")


def _move(tensor: Any, is_cuda: bool, *arguments: Any, **options: Any) -> Any:
    """Tensor.to, with arguments that name the CPU."""
    result = tensor.to(*arguments, **options)
    if result is tensor and _side(tensor) is not is_cuda:
        result = tensor.clone()
    return result if result is tensor else _label(result, is_cuda, [])


def _to(tensor: Any, *arguments: Any, **options: Any) -> Any:
    target = arguments[0] if arguments else options.get("device", options.get("other"))
    if isinstance(target, torch.Tensor):
        is_cuda = _side(target) if target.is_cpu else None
    elif (is_cuda := _names_cuda(target)) is not None:
        if arguments:
            arguments = (_CPU, *arguments[1:])
        else:
            options["device"] = _CPU
    if is_cuda is None:
        return _call(_Tensor.to, (tensor, *arguments), options)
    return _move(tensor, is_cuda, *arguments, **options)


def _cuda(tensor: Any, device: Any = None, non_blocking: bool = False, **options: Any) -> Any:
    _names_cuda(device)
    return _move(tensor, True, _CPU, **options)


def _cpu(tensor: Any, **options: Any) -> Any:
    return _move(tensor, False, _CPU, **options)


def _call(function: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
    is_cuda = _names_cuda(options.get("device"))
    if is_cuda is not None:
        options["device"] = _CPU
    if options.get("pin_memory"):
        options["pin_memory"] = False
    storages = [_storage(each) for each in _tensors([None, *arguments, *options.values()])]
    if is_cuda is None:
        sides = {getattr(each, _LABEL, None) for each in storages}
        is_cuda = True if True in sides else None if None in sides else False
    result = function(*arguments, **options)
    return result if is_cuda is None else _label(result, is_cuda, storages)


def _attention(*arguments: Any, **options: Any) -> Any:
    """The backends that sdpa_kernel has chosen may all be a GPU's, so the plain one is added."""
    was_enabled = torch.backends.cuda.math_sdp_enabled()
    torch.backends.cuda.enable_math_sdp(True)
    try:
        return _call(torch.nn.functional.scaled_dot_product_attention, arguments, options)
    finally:
        torch.backends.cuda.enable_math_sdp(was_enabled)


_REPLACEMENTS: dict[Any, Callable[..., Any]] = {
    _Tensor.to: _to,
    _Tensor.cuda: _cuda,
    _Tensor.cpu: _cpu,
    _Tensor.pin_memory: lambda tensor, *_, **__: _label(tensor.clone(), False, []),
    _Tensor.record_stream: lambda *_: None,
    torch.nn.functional.scaled_dot_product_attention: _attention,
}


class CudaOnCpu(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Any, _types: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        is_property = name == "__get__"
        if is_property:
            name = getattr(function.__self__, "__name__", "")
        if name in _ANSWERS and arguments and isinstance(tensor := arguments[0], torch.Tensor):
            if tensor.is_cpu and _side(tensor) is not False and not is_pytorch(sys._getframe(1)):
                return _ANSWERS[name]
        if is_property or function is torch.device:
            return function(*arguments, **(options or {}))
        if function in _REPLACEMENTS:
            return _REPLACEMENTS[function](*arguments, **(options or {}))
        return _call(function, arguments, dict(options or {}))


def keep_in_backward(mode: CudaOnCpu) -> list[tuple[Any, str, Any]]:
    """A mode is off inside the functions that it handles, and so in a Function's backward."""
    owner = torch.autograd.function.BackwardCFunction

    def wrap(original: Any) -> Any:
        @functools.wraps(original)
        def apply(*arguments: Any) -> Any:
            with mode:
                return original(*arguments)

        return apply

    names = [name for name in ("apply", "apply_boxed") if hasattr(owner, name)]
    return [(owner, name, wrap(getattr(owner, name))) for name in names]
