from rolecall.core.tas.attempts import ROLES, Role

__all__ = ["ROLES", "Role"]
