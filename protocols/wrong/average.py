"""The average of the positive readings, of which there may be none."""

from pynuxmv.main import postcondition

first: int
second: int
total = 0
count = 0

for reading in [first, second]:  # noqa: F821
    if reading > 0:
        total += reading
        count += 1
average = total // count

postcondition("average > 0", False)
