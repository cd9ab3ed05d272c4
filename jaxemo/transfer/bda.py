"""Balanced distribution adaptation (Wang, Chen, Hao, Feng and Shen, ICDM 2017).

This is the plain form, not the class-weighted W-BDA.
"""

from jaxemo.training.settings import number
from jaxemo.transfer.jda import JDA


class BDA(JDA):
    """JDA with a weight between matching the domains and matching the classes.

    Attributes:
        mu: 0 matches the domains' means alone, as TCA does, and 0.5 is JDA.
    """

    lam: float = 0.1
    mu: float = number(0.5, most=1)

    def balance(self) -> float:
        """Returns mu."""
        return self.mu
