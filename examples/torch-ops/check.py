"""Compares the installed ops with PyTorch's own: `python -I check.py [DEVICE]`."""

import sys

import fused_ops
import torch
from torch.nn import functional

torch.manual_seed(0)
device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
for shape in [(7, 33), (300, 1), (0, 4)]:
    a = torch.randn(shape, device=device)
    b = torch.randn(shape[::-1], device=device).T
    torch.testing.assert_close(fused_ops.muladd(a, b, 0.5), a * b + 0.5)
    torch.testing.assert_close(fused_ops.silu_mul(a, b), functional.silu(a) * b)
    torch.testing.assert_close(fused_ops.rms_norm(b), functional.rms_norm(b, shape[1:], eps=1e-6))
print("muladd, silu_mul and rms_norm agree with PyTorch")
