"""How a long series is split in time."""


def usual_split(rows: int) -> tuple[int, int]:
    """Where the training and validation spans end in a 60/20/20 split."""
    return rows * 6 // 10, rows * 8 // 10
