"""Transfer methods, a file for each, on the contract in jaxemo.transfer.base."""

from jaxemo.transfer.base import Domain, Fit, Method
from jaxemo.transfer.bda import BDA
from jaxemo.transfer.coral import CORAL
from jaxemo.transfer.dae import DAE
from jaxemo.transfer.dtlc import DTLC
from jaxemo.transfer.jda import JDA
from jaxemo.transfer.jdsc import JDSC
from jaxemo.transfer.none import NoTransfer
from jaxemo.transfer.pca import PCA
from jaxemo.transfer.recommended import Recommended
from jaxemo.transfer.tca import TCA
from jaxemo.transfer.tjm import TJM
from jaxemo.transfer.tlda import TLDA
from jaxemo.transfer.utcl import UTCL

__all__ = [
    "BDA",
    "CORAL",
    "DAE",
    "DTLC",
    "JDA",
    "JDSC",
    "PCA",
    "TCA",
    "TJM",
    "TLDA",
    "UTCL",
    "Domain",
    "Fit",
    "Method",
    "NoTransfer",
    "Recommended",
]
