"""The type that a device computes fastest in."""

import torch


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where it has its own instructions. Emulated, it is several times slower."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32
