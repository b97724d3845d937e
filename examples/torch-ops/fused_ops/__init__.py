"""Three fused operators on float tensors."""

import torch

# Loads every op's library, and each registers its operator.
from . import _C  # type: ignore[attr-defined]  # noqa: F401

muladd = torch.ops.fused_ops.muladd
silu_mul = torch.ops.fused_ops.silu_mul
rms_norm = torch.ops.fused_ops.rms_norm
