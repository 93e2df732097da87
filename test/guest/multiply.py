"""Has OpenBLAS multiply two vectors for ever, with OpenMP. The main thread fills them."""

import numpy

first, second = numpy.ones(12_000_000), numpy.ones(12_000_000)
print("ready", flush=True)
while True:
    first.dot(second)
