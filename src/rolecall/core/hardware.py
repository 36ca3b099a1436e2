"""What suits this machine."""

from typing import Literal


def fastest_dtype() -> Literal["bfloat16", "float32"]:
    """bf16 is about twice as fast as fp32 on a CPU with units for it, and far slower without."""
    import torch

    if torch.cuda.is_available():
        return "bfloat16" if torch.cuda.is_bf16_supported() else "float32"
    capabilities = torch.cpu.get_capabilities()
    # Intel's AVX-512 instructions for it are slower than its own for fp32.
    is_intel = "intel" in str(capabilities.get("cpu_name")).casefold()
    has_units = capabilities.get("amx_bf16") or (capabilities.get("avx512_bf16") and not is_intel)
    return "bfloat16" if has_units else "float32"
