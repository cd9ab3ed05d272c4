# @package _global_
# No preset pair: the source and the target are as given.
