"""The registry of methods, and the methods that are not neural networks: classical ones, and `auto`."""
