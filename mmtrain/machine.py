"""What this process may use of the machine."""

import math
import os
from pathlib import Path

THREADS_VARIABLE = "MMTRAIN_THREADS"


def cores() -> int:
    """The cores that this process really has: its affinity, its container's quota and its share of a sweep."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = Path("/sys/fs/cgroup/cpu.max")
    if quota.exists() and (limit := quota.read_text().split())[0] != "max":
        count = min(count, math.ceil(int(limit[0]) / int(limit[1])))
    return max(1, min(count, int(os.environ.get(THREADS_VARIABLE, count))))


def has_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 numbers in hardware."""
    info = Path("/proc/cpuinfo")
    return info.exists() and "avx512_bf16" in info.read_text()
