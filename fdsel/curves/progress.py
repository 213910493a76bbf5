"""Progress bars."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm


def progress_bar(show: bool | None, total: int, label: str) -> "tqdm":
    """A bar on standard error that clears itself. With `show` None, only on a terminal."""
    from tqdm import tqdm

    return tqdm(total=total, desc=label, disable=None if show is None else not show, leave=False)
