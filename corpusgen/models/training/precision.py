"""Mixed precision: bfloat16 on devices that support it natively, and float32 elsewhere."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


def has_bfloat16(device: torch.device) -> bool:
    """Return whether `device` supports bfloat16 natively. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(is_present for name, is_present in torch.cpu.get_capabilities().items() if name.endswith("_bf16"))


class Float32Mode(TorchFunctionMode):
    """Replaces requests for bfloat16 by float32. Muon always requests bfloat16, which is 20 times slower emulated."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if kwargs and kwargs.get("dtype") is torch.bfloat16:
            kwargs = kwargs | {"dtype": torch.float32}
        return func(*args, **kwargs or {})


class Float32LSTM(torch.nn.LSTM):
    """An LSTM that runs in float32 on CUDA, where autocast would select float16 and small gradients would underflow."""

    def forward(self, inputs: torch.Tensor) -> Any:  # type: ignore[override]
        if not inputs.is_cuda:
            return super().forward(inputs)
        with torch.autocast("cuda", enabled=False):
            return super().forward(inputs.float())
