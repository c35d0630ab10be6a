"""The checkpoint format: a safetensors file with a versioned JSON header. Nothing is pickled."""

import json
import zlib
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from timesurl.errors import InputError
from timesurl.files import atomic

# Raise it with any change to the tensors or the header that a class saves. `read_checkpoint` returns
# today's format only, so that is where a file of an earlier version is upgraded, after its checksum.
# Version 2 adds TimesURL+'s objectives, whose defaults are what version 1 means.
FORMAT_VERSION = 2


def write_checkpoint(path: Path, tensors: dict[str, Tensor], header: dict[str, Any]) -> None:
    tensors = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
    text = json.dumps(header, default=lambda value: value.tolist())  # a grid search passes NumPy scalars
    metadata = {"format_version": str(FORMAT_VERSION), "timesurl": text, "crc32": _checksum(text, tensors)}
    with atomic(path) as scratch:
        scratch.write_bytes(save(tensors, metadata))


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, framework="pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: cannot be read as a checkpoint: {error}") from error
    if "timesurl" not in metadata:
        raise InputError(f"{path}: this safetensors file was not written by timesurl")
    _check_version(path, metadata.get("format_version", ""))
    if metadata.get("crc32") != _checksum(metadata["timesurl"], tensors):
        raise InputError(f"{path}: the checkpoint is damaged: its checksum does not match")
    return tensors, json.loads(metadata["timesurl"])


def _check_version(path: Path, version: str) -> None:
    if version in ("1", str(FORMAT_VERSION)):
        return
    if version.isdecimal() and int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path}: checkpoint format {version} needs a newer release of timesurl; "
            f"this one reads formats up to {FORMAT_VERSION}"
        )
    raise InputError(f"{path}: unknown checkpoint format {version!r}")


def _checksum(header: str, tensors: dict[str, Tensor]) -> str:
    checksum = zlib.crc32(header.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, checksum)
    return f"{checksum:08x}"
