"""`python -m tests.simulation FIRST [COUNT]` runs the histories of these seeds, on every core."""

import sys
from collections import Counter
from multiprocessing import Pool

from tests.simulation.histories import replay_command, violations

if __name__ == "__main__":
    first, count = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1
    seeds, tally = range(first, first + count), Counter()
    with Pool() as pool:
        for seed, found in zip(seeds, pool.imap(violations, seeds, 10), strict=True):
            tally["failed" if found else "passed"] += 1
            if found:
                print(f"{replay_command(seed)}\n  " + "\n  ".join(found), flush=True)
            elif tally.total() % 1000 == 0:
                print(f"{tally.total():,} of {count:,}", file=sys.stderr, flush=True)
    print(f"{tally['passed']} passed, {tally['failed']} failed")
    sys.exit(bool(tally["failed"]))
