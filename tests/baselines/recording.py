"""Recording which operations torch runs, backward passes included, and how much memory their results hold."""

import weakref

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.peak_bytes, self._bytes, self._live = [], 0, 0, set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        results = func(*args, **kwargs or {})
        self.operations.append(str(func))
        for result in results if isinstance(results, tuple | list) else [results]:
            if isinstance(result, Tensor) and id(storage := result.untyped_storage()) not in self._live:
                self._live.add(id(storage))
                self._bytes += storage.nbytes()
                weakref.finalize(storage, self._free, id(storage), storage.nbytes())
        self.peak_bytes = max(self.peak_bytes, self._bytes)
        return results

    def _free(self, identity, n_bytes):
        self._live.remove(identity)
        self._bytes -= n_bytes
