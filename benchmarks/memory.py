"""The monitor's peak memory on each video, in a process of its own.

python benchmarks/memory.py SHORT.mp4 LONG.mp4
"""

import subprocess
import sys

PROGRAM = """
import resource, sys
from core import Engine
Engine().monitor(sys.argv[1])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""

peaks = [
    int(subprocess.check_output([sys.executable, "-c", PROGRAM, path])) for path in sys.argv[1:]
]
for path, peak in zip(sys.argv[1:], peaks, strict=True):
    print(f"{path}: {peak / 1024:.0f} MB, {peak / peaks[0]:.2f} x the first")
