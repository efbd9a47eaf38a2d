"""Run seeds of the simulation, and print how close the product came to the truth.

python -m tests.simulation 17               # one seed
python -m tests.simulation 1000 1099 --full # these seeds, on whole trading days
"""

import argparse
import logging
from collections import Counter

from tests.simulation.seeds import FULL, Run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("first", type=int)
parser.add_argument("last", type=int, nargs="?")
parser.add_argument(
    "--full", action="store_true", help="four days of twelve hours, in three stores"
)
options = parser.parse_args()
logging.getLogger("basketwatch.catalog").disabled = True

total = Counter()
for seed in range(options.first, (options.last or options.first) + 1):
    try:
        run = Run(seed, **(FULL if options.full else {}))
        run.check()
    except Exception as error:
        error.add_note(f"To repeat it: python -m tests.simulation {seed}{' --full' * options.full}")
        raise
    total += run.score()
for name, number in sorted(total.items()):
    print(f"{name:40}{number:10,}")
