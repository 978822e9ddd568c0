"""install() on a machine with no GPU."""

import os

import pytest
import torch
import torch.utils.cpp_extension
from torch.nn.attention import SDPBackend, sdpa_kernel

import tandem


@pytest.fixture
def installed():
    tandem.torch.install()
    tandem.torch.install()
    yield
    tandem.torch.uninstall()


def test_can_be_undone(monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    original = torch.utils.cpp_extension.load_inline
    tandem.torch.install()
    assert torch.utils.cpp_extension.load_inline is tandem.torch.load_inline
    assert torch.utils.cpp_extension.load is tandem.torch.load and torch.cuda.is_available()
    assert torch.utils.cpp_extension.CUDA_HOME and os.environ["TRITON_INTERPRET"] == "1"
    tandem.torch.uninstall()
    assert "TRITON_INTERPRET" not in os.environ
    assert torch.utils.cpp_extension.load_inline is original and not torch.cuda.is_available()
    assert not torch.ones(1).is_cuda


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(2).cuda(),
        lambda: torch.ones(2).to("cuda:0", torch.float16),
        lambda: torch.ones(2).to(device=0),
        lambda: torch.ones(2).to(torch.ones(1, device="cuda")),
        lambda: torch.ones(2, pin_memory=True).cuda(non_blocking=True),
        lambda: torch.tensor([1.0, 1.0], device=torch.device("cuda")),
        lambda: torch.ones(2, device=torch.zeros(1).cuda().device),
        lambda: torch.ones_like(torch.zeros(4, device="cuda")[:2]).double() * torch.tensor(1.0),
    ],
)
def test_tensors_go_to_cuda_and_back(installed, make):
    x = make()
    assert x.is_cuda and x.device == torch.device("cuda:0") and x.tolist() == [1, 1]
    assert not x.cpu().is_cuda and x.cpu().device.type == "cpu"


def test_moving_copies_only_where_it_would_with_a_gpu(installed):
    host = torch.zeros(2)
    there = host.cuda()
    assert not host.is_cuda and host.cpu() is host
    assert there.cuda() is there and there.to("cuda") is there
    back = there.cpu()
    there += 1
    assert host.sum() == back.sum() == 0
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        host.to("cuda:1")


def test_trains_a_model_with_a_function_of_its_own(installed, kernels):
    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return kernels.scale(x)

        @staticmethod
        def backward(context, gradient):
            assert gradient.is_cuda
            return kernels.scale(gradient.contiguous()) + torch.zeros(1, device="cuda")

    model = torch.nn.Linear(2, 1, bias=False).cuda()
    before = model.weight.detach().clone()
    Scale.apply(model(torch.ones(1, 2, device="cuda"))).sum().backward()
    assert model.weight.is_cuda and model.weight.grad.tolist() == [[3, 3]]
    torch.optim.SGD(model.parameters(), lr=1).step()
    torch.testing.assert_close(model.weight.detach(), before - 3)


def test_attention_runs_with_a_backend_that_only_a_gpu_has(installed):
    x = torch.randn(1, 1, 4, 8, device="cuda")
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        y = torch.nn.functional.scaled_dot_product_attention(x, x, x, scale=1)
        assert not torch.backends.cuda.math_sdp_enabled()
    assert y.is_cuda and torch.allclose(y, (x @ x.mT).softmax(-1) @ x, atol=1e-5)


def test_events_streams_and_properties(installed):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    stream = torch.cuda.Stream()
    with torch.cuda.device(0), torch.cuda.stream(stream):
        start.record()
        end.record(stream)
    torch.cuda.current_stream().wait_stream(stream)
    torch.cuda.synchronize()
    assert start.elapsed_time(end) >= 0 and isinstance(start, torch.cuda.Event)
    assert torch.cuda.get_device_capability() == (8, 0)
    assert torch.cuda.get_device_name().startswith("CPU device")
    with pytest.raises(RuntimeError, match="need a GPU"):
        torch.cuda.CUDAGraph()
