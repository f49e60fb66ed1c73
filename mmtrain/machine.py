"""What this process may use of the machine."""

import ctypes
import math
import os
import platform
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

THREADS_VARIABLE = "MMTRAIN_THREADS"


def cores() -> int:
    """The cores that this process really has: its affinity, its container's quota and its share of a sweep."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = Path("/sys/fs/cgroup/cpu.max")
    if quota.exists() and (limit := quota.read_text().split())[0] != "max":
        count = min(count, math.ceil(int(limit[0]) / int(limit[1])))
    return max(1, min(count, int(os.environ.get(THREADS_VARIABLE, count))))


def keep_freed_memory() -> None:
    """Have glibc keep what one step frees for the next. By default it hands it back, and each page faults again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for option, size in (mmap_threshold, 32 << 20), (trim_threshold, 256 << 20), (top_pad, 64 << 20):
            ctypes.CDLL(None).mallopt(option, size)


def has_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 numbers in hardware."""
    info = Path("/proc/cpuinfo")
    return info.exists() and "avx512_bf16" in info.read_text()


@cache
def end_with(pid: int) -> None:
    """End this process when the process `pid` is gone."""
    is_its_child = os.getppid() == pid  # Which tells even before the dead one is reaped.

    def watch() -> None:
        with suppress(ProcessLookupError):
            while not is_its_child or os.getppid() == pid:
                os.kill(pid, 0)
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
