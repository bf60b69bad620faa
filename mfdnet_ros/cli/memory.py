"""Setting up the allocator of a command. The node gains nothing by it, and would only grow."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_REUSED_BYTES = 32 << 20
"""The most that glibc allows. It holds a 4K picture."""
_MOST_IDLE_BYTES = 64 << 20


def reuse_image_buffers() -> None:
    """glibc gives each freed picture back to the kernel, which must then clear its pages anew.

    At 1080p that takes about as long as tracking a head.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _MOST_IDLE_BYTES)
