"""A pretended GPU: every value stays on the CPU, but tensors know their device and refuse what CUDA would.

The mark is on a tensor's storage, so views and parameters share it. The device has its own random
generator. It has no bfloat16, and says nothing about which kernels CUDA has.
"""

import re
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

CPU, CUDA = torch.device("cpu"), torch.device("cuda:0")
# These take their first argument's device, wherever the others are.
ANY_DEVICES = {"copy_", "view_as", "expand_as", "reshape_as", "tensor_split"}
BOOKKEEPING = {"_parse_to", "_has_compatible_shallow_copy_type", "__set__"}
RANDOM = re.compile(
    "rand|normal_?$|uniform|bernoulli|dropout|multinomial|exponential|gumbel|attention|gru|lstm"
)


class DeviceError(RuntimeError):
    pass


def _on_cuda(tensor):
    return getattr(tensor.untyped_storage(), "on_cuda", False)


def _tensors(value):
    if isinstance(value, Tensor):
        return [value]
    return [tensor for item in value for tensor in _tensors(item)] if isinstance(value, list | tuple) else []


def _marked(value):
    for tensor in _tensors(value):
        tensor.untyped_storage().on_cuda = True
    return value


@cache
def _name(func):
    return func.__self__.__name__ if func.__name__ == "__get__" else func.__name__


class _Mode(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.generator = torch.Generator()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = _name(func), dict(kwargs or {})
        if name in BOOKKEEPING or func is torch.device:
            return func(*args, **kwargs)
        if name in ("device", "is_cuda", "is_cpu"):
            cuda = _on_cuda(args[0])
            return {"device": CUDA if cuda else CPU, "is_cuda": cuda, "is_cpu": not cuda}[name]
        if name in ("to", "cpu", "cuda", "type_as"):
            return _moved(name, *args, **kwargs)
        if (device := kwargs.get("device")) is not None:
            cuda = torch.device(device).type == "cuda"
            kwargs["device"] = CPU if cuda else device
            if name == "as_tensor" and isinstance(args[0], Tensor):
                return _moved("to", func(*args, **kwargs), device)
        else:
            cuda = _runs_on_cuda(name, args, kwargs)
        if not cuda:
            return func(*args, **kwargs)
        if name in ("numpy", "__array__") and not kwargs.get("force"):
            raise DeviceError("a tensor on the device cannot become a NumPy array")
        if "mkldnn" in getattr(func, "_qualified_op_name", name):
            raise DeviceError(f"{name} has no CUDA kernel")
        if kwargs.get("generator") is not None:
            raise DeviceError(f"{name} was given a CPU generator for the device")
        with self._own_generator() if RANDOM.search(name) else nullcontext():
            return _marked(func(*args, **kwargs))

    @contextmanager
    def _own_generator(self):
        state = torch.get_rng_state()
        torch.set_rng_state(self.generator.get_state())
        try:
            yield
        finally:
            self.generator.set_state(torch.get_rng_state())
            torch.set_rng_state(state)

    def watching(self, backward):
        """A hand-written backward pass runs inside `Tensor.backward`, where the mode is off."""

        def watched(ctx, *grads):
            _marked(grads)
            with self:
                results = backward(ctx, *grads)
            if not all(map(_on_cuda, _tensors(results))):
                raise DeviceError(f"{backward.__qualname__} returned a gradient on the CPU")
            return results

        return staticmethod(watched)


def _moved(name, tensor, *args, copy=False, **kwargs):
    if name in ("cpu", "cuda"):
        device, dtype = torch.device(name), None
    elif args and isinstance(args[0], Tensor):
        device, dtype = CUDA if _on_cuda(args[0]) else CPU, args[0].dtype
    else:
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
    cuda = _on_cuda(tensor) if device is None else device.type == "cuda"
    result = tensor.to(dtype or tensor.dtype, copy=copy or cuda != _on_cuda(tensor))
    return _marked(result) if cuda else result


def _runs_on_cuda(name, args, kwargs):
    operands = _tensors([args, list(kwargs.values())])
    on_cpu = [tensor for tensor in operands if not _on_cuda(tensor)]
    if len(on_cpu) in (0, len(operands)):
        return len(on_cpu) < len(operands)
    first = _on_cuda(operands[0])
    if name in ANY_DEVICES:
        return first
    if name in ("__getitem__", "__setitem__"):
        indices = [index for index in _tensors(args[1]) if index.ndim]
        # Assigning to a slice is a copy, which may cross devices. Assigning to indexed cells may not.
        values = _tensors(args[2:]) if indices else []
        strays = [value for value in values if _on_cuda(value) != first and (value.ndim or not first)]
        if not strays and (first or not any(map(_on_cuda, indices))):
            return first
    else:
        writes_to_cpu = not first and re.fullmatch(r".*[^_]_|__i(add|sub|mul|truediv|and|or)__", name)
        if not (writes_to_cpu or name in ("cat", "stack") or any(tensor.ndim for tensor in on_cpu)):
            return True  # a CPU tensor without dimensions counts as a number
    raise DeviceError(f"{name} was given tensors on both cuda:0 and the CPU")


@contextmanager
def pretend_cuda():
    """Every backward pass inside the block is taken to be on the device."""
    mode = _Mode()
    answers = {
        "is_available": lambda: True,
        "is_bf16_supported": lambda **_: False,
        "is_current_stream_capturing": lambda: False,
        "device": lambda _: nullcontext(),
        "manual_seed": mode.generator.manual_seed,
        "get_rng_state": lambda *_: mode.generator.get_state(),
        "set_rng_state": lambda state, *_: mode.generator.set_state(state),
    }
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(torch.cuda, **answers))
        for function in torch.autograd.Function.__subclasses__():
            if not function.__module__.startswith("torch."):
                stack.enter_context(patch.object(function, "backward", mode.watching(function.backward)))
        stack.enter_context(mode)
        yield
