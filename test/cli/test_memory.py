import platform
import subprocess
import sys

import pytest

PAGE_FAULTS = """import resource, sys
from mfdnet_ros.cli.memory import reuse_image_buffers
if sys.argv[1] == "reuse":
    reuse_image_buffers()
def frame():
    return [b"x" * 6_000_000 for _ in range(4)]
frame()
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for _ in range(20):
    frame()
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It is glibc's setting")
def test_each_frames_pictures_take_the_memory_of_the_last():
    ours, usual = (
        int(subprocess.check_output([sys.executable, "-c", PAGE_FAULTS, mode]))
        for mode in ("reuse", "usual")
    )
    assert ours < usual / 10
