"""The node's process: `ros2 run mfdnet_ros head_pose`, or `python -m mfdnet_ros.ros.main`."""

import signal
import sys

import cv2
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from mfdnet_ros.errors import BackendError, InputError
from mfdnet_ros.ros.dds import use_large_images
from mfdnet_ros.ros.node import HeadPoseNode

_SIGNAL_PATIENCE_S = 0.25


def main() -> None:
    """Spin until a signal."""
    cv2.setNumThreads(0)  # Its images are too small to gain from waking other cores.
    use_large_images()
    # rclpy's own handlers shut the context down from another thread, under whoever is publishing.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = HeadPoseNode()
    except InputError as error:
        sys.exit(f"head_pose: {error}")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        if node.parameters.options.autostart and not node.start():
            sys.exit(1)
        while not signals:
            executor.spin_once(_SIGNAL_PATIENCE_S)
    except BackendError as error:
        node.get_logger().fatal(str(error))
        sys.exit(1)
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # launch sends a second one, even during exit.
        node.stop()
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()


if __name__ == "__main__":
    main()
