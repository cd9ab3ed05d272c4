"""Transfer methods, a file for each, on the contract in jaxemo.transfer.base."""
