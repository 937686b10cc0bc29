"""Peak memory on Linux. `getrusage` would report the parent's, if that was larger."""

import re
from pathlib import Path


def peak_gib() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 2**20
