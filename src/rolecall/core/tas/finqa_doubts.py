from rolecall.core.tas.program import operands

__all__ = ["operands"]
