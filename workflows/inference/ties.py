"""The one rule for ties: the item's workers draw lots, and the first who gave a tied answer settles it.

A lot depends on the item's id and the worker's place among its workers, sorted by id. So it is the same in every run,
for any order of the rows, any spelling of the labels and any pseudonyms that keep the workers' order, and it favours no
label and no worker.
"""

from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from workflows.inference.votes import Codes, Votes, run_starts

TIE_TOLERANCE = 1e-9  # scores this close differ by rounding alone


def lots(votes: Votes, answers: Codes) -> NDArray[np.uint64]:
    """For each of these answers, which are all those of some items, in order. The lowest wins."""
    item, worker = votes.item[answers], votes.worker[answers]
    starts = run_starts(item)
    sizes = np.diff(starts, append=len(item))
    checksums = np.array([crc32(votes.items[code].encode()) for code in item[starts].tolist()], np.uint64)
    place = np.cumsum(np.diff(worker, prepend=0) != 0)
    place -= np.repeat(place[starts], sizes)
    lot = _mixed(np.repeat(checksums, sizes) << 32 | place.astype(np.uint64))
    # This matters only where one worker gave several answers.
    return np.asarray(lot ^ _mixed(lot + votes.label[answers].astype(np.uint64)) & 0xFFFF, np.uint64)


def _mixed(lot: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The mixing step of SplitMix64 (Steele, Lea and Flood, 2014), since like ids have like checksums."""
    lot = (lot ^ lot >> 30) * 0xBF58476D1CE4E5B9
    lot = (lot ^ lot >> 27) * 0x94D049BB133111EB
    return np.asarray(lot ^ lot >> 31, np.uint64)
