"""Whether this build of torch can use a GPU. Only a run on GPUs waits for torch's import."""

import re
import subprocess

# The first Linux driver for each major version of CUDA. Later minor versions run on it too.
FIRST_DRIVERS = {11: 450, 12: 525, 13: 580}
# The compute capability of GPUs that recent builds of torch have dropped.
OLD_GPUS = {"k80": 37, "m40": 52, "m60": 52, "p100": 60, "p40": 61, "1080": 61, "v100": 70, "t4": 75}
OLDER_BUILD = "Install a build of torch for an older CUDA, such as cu126"


def build() -> str:
    import torch

    return f"torch {torch.__version__}"


def built_for_cpus() -> bool:
    import torch

    return torch.version.cuda is None and torch.version.hip is None


def lacks_kernels(gpu: str) -> bool:
    """`gpu` is a name such as gpu:tesla_v100:4."""
    import torch

    built = [int(number) for number in re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))]
    return any(
        re.search(rf"{name}(?!\d)", gpu.lower()) and capability < min(built, default=0)
        for name, capability in OLD_GPUS.items()
    )


def failure(device: str) -> str:
    """Why torch cannot compute on this machine's GPU, or "" if it can."""
    import torch

    try:
        torch.ones(1, device=device).add_(1).item()
    except RuntimeError as error:
        return f"{build()} cannot compute on {device}: {str(error).splitlines()[0]}"
    return ""


def old_driver() -> str:
    """What to do if this machine's NVIDIA driver is too old for torch, else ""."""
    command = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):  # no driver here
        return ""
    import torch

    driver = re.match(r"(\d+)[\d.]*", listing)
    needed = FIRST_DRIVERS.get(int((torch.version.cuda or "0").partition(".")[0]), 0)
    if not driver or int(driver[1]) >= needed:
        return ""
    return (
        f"This machine's NVIDIA driver is {driver[0]}, and {build()} is built for CUDA {torch.version.cuda}, "
        f"which needs driver {needed} or later. {OLDER_BUILD}."
    )
