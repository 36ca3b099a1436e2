"""What suits this machine."""

from typing import Literal


def fastest_dtype() -> Literal["bfloat16", "float32"]:
    """bf16 is about twice as fast as fp32 on a CPU with units for it, and far slower without."""
    import torch

    if torch.cuda.is_available():
        return "bfloat16" if torch.cuda.is_bf16_supported() else "float32"
    capabilities = torch.cpu.get_capabilities()
    has_units = any(capabilities.get(unit) for unit in ("avx512_bf16", "amx_bf16"))
    return "bfloat16" if has_units else "float32"
