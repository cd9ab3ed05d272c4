"""Balanced distribution adaptation (Wang, Chen, Hao, Feng and Shen, ICDM 2017).

This is the plain form, not the class-weighted W-BDA.
"""

from jaxemo.transfer.checks import check_weights
from jaxemo.transfer.jda import JDA


class BDA(JDA):
    """JDA with a weight between matching the domains and matching the classes.

    Attributes:
        mu: 0 matches the domains' means alone, as TCA does, and 0.5 is JDA.
    """

    lam: float = 0.1
    mu: float = 0.5

    def balance(self) -> float:
        """Returns mu."""
        return self.mu

    def check(self, source_rows: int, target_rows: int, features: int) -> None:
        """Refuses what JDA does, and a mu outside 0 to 1."""
        super().check(source_rows, target_rows, features)
        check_weights(self, "mu", most=1)
