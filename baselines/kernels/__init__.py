"""The transformers' CPU kernels, compiled by numba. `baselines.layers` chooses between them and plain torch.

numba's cache notices only changes to a kernel's own file, so delete `__pycache__` after editing `simd.py`.
"""
