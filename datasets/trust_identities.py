from rolecall.datasets.trust import GENDERS, NATIONALITIES

__all__ = ["GENDERS", "NATIONALITIES"]
