#!/usr/bin/env bash
# Make .venv with this package and the given extras, on the sourced ROS 2 or else on its wheels.
set -euo pipefail
cd "$(dirname "$0")/.."
interpreter=${PYTHON:-python3}
wheels_fit='import platform, sys
on_x86_linux = (sys.platform, platform.machine()) == ("linux", "x86_64")
sys.exit(not on_x86_linux or sys.version_info >= (3, 15))'

# A sourced ROS 2 runs on the system's Python, not on the one that .python-version asks pyenv for.
if [ -n "${ROS_DISTRO:-}" ]; then export PYENV_VERSION=${PYENV_VERSION:-system}; fi

ros=()
if [ -n "${ROS_DISTRO:-}" ] && "$interpreter" -c 'import rclpy' 2>/dev/null; then
  [ -d .venv ] || "$interpreter" -m venv --system-site-packages .venv
  # ROS's compiled modules need the major version of NumPy that they were built against.
  ros=("numpy==$("$interpreter" -c 'import numpy; print(numpy.__version__[0])').*" colcon-common-extensions)
else
  [ -d .venv ] || "$interpreter" -m venv .venv
  if .venv/bin/python -c "$wheels_fit"; then ros=(-r scripts/ros-wheels.txt); fi
fi
touch .venv/COLCON_IGNORE
.venv/bin/python -m pip install --quiet "pip>=23"  # Older ones download every wheel they try.
.venv/bin/python -m pip install --quiet --no-compile "${ros[@]}" -e ".[$1]"
