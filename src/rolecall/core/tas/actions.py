from rolecall.core.tas.attempts import ROLES, Diagnosis, Role, carry_out
from rolecall.core.tas.attempts import Unanswered as Searched

__all__ = ["ROLES", "Diagnosis", "Role", "Searched", "carry_out"]
