"""A progress bar over a table's channels, series or windows."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

from timesurl.model.progress import SHOWN

Item = TypeVar("Item")


def progress(items: Iterable[Item], doing: str) -> Iterable[Item]:
    """The items. A bar appears after a second, where a training would draw one."""
    return tqdm(items, desc=doing, leave=False, delay=1, disable=None if SHOWN.get() else True)
