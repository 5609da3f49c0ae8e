"""What a peer is, and the arithmetic that several share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

# An array of NumPy, CuPy, PyTorch or JAX.
Array = Any


@dataclass(frozen=True)
class Peer:
    """`run` is timed, and returns only when its work is done. `results` then puts its answer in our form."""

    name: str
    run: Callable[[], Any]
    results: Callable[[Any], tuple[Array, ...]] = lambda answer: answer if isinstance(answer, tuple) else (answer,)


Peers = Iterator[Peer]


def covariance_entries(bands: list[Array], box: Callable[[Array], Array], *, centered: bool) -> list[Array]:
    """Return the nine entries from box means of products. This cancels under an offset, which we may not."""
    means = [box(band) for band in bands] if centered else []
    entries: dict[tuple[int, int], Array] = {}
    for i in range(3):
        for j in range(3):
            if j < i:
                entries[i, j] = entries[j, i] if centered else entries[j, i].conj()
            elif centered:
                entries[i, j] = box(bands[i] * bands[j]) - means[i] * means[j]
            else:
                entries[i, j] = box(bands[i] * bands[j].conj())
    return list(entries.values())
