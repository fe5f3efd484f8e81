"""int8 matrix products for x86 processors."""

import platform
import warnings

import torch
from torch import Tensor, nn

# Activations get 7 bits: with 8, AVX2's 16-bit accumulators overflow.
_ACTIVATION_RANGE = 63
_WEIGHT_RANGE = 127


class Int8Linear(nn.Module):
    """A linear layer with one scale per token.

    torch's dynamic quantisation has one scale per batch, so a text's vector depends on its
    neighbours, and a few outlying tokens cost all the others their precision.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = layer.weight  # some architectures read its dtype
        weight = layer.weight.detach()
        scales = weight.abs().amax(1).clamp_min(1e-12) / _WEIGHT_RANGE
        zeros = torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # deprecated, yet its successor is slower
            quantised = torch.quantize_per_channel(weight, scales.double(), zeros, 0, torch.qint8)
        self.packed = torch.ops.quantized.linear_prepack(quantised, None)
        self.bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()

    def forward(self, tokens: Tensor) -> Tensor:
        peak = torch.maximum(tokens.amax(-1, keepdim=True), -tokens.amin(-1, keepdim=True))
        scale = peak.clamp_min_(1e-12) / _ACTIVATION_RANGE
        product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            tokens / scale, 1.0, _ACTIVATION_RANGE + 1, self.packed
        )
        return torch.addcmul(self.bias, product, scale, out=product)


def is_supported() -> bool:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")  # torch names that engine on ARM too
    return is_x86 and torch.backends.quantized.engine in ("x86", "fbgemm")


def quantise(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear:
                setattr(parent, name, Int8Linear(child))
