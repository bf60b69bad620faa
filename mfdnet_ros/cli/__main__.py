"""The `mfdnet` command."""

import io
import logging
import os
import signal
import sys
from collections.abc import Callable

import typer

from mfdnet_ros import BackendError, InputError
from mfdnet_ros.cli import evaluating, machine, models, recordings, studies
from mfdnet_ros.cli.memory import reuse_image_buffers
from mfdnet_ros.errors import raise_if_out_of_memory

_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Recordings": (
        *(recordings.run, studies.attention),
        *(evaluating.evaluate, evaluating.extract, recordings.convert),
    ),
    "This machine": (machine.doctor, machine.engines, machine.bench),
    "Models": (
        *(models.benchmark, models.explain, models.prepare, models.train, models.calibrate),
        *(models.label, models.self_label, models.render, models.render_people, models.cut_tiles),
        *(models.label_heads, models.self_label_heads),
    ),
}

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def main() -> None:
    """Turn what users can mend into one line, with no traceback."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Quiet: we name the cause ourselves.
    reuse_image_buffers()
    logging.basicConfig(format="Warning: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name must not end a run in an ASCII terminal.
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
            signal.signal(number, _stop)
    try:
        _run()
    except MemoryError:
        sys.exit("Error: There is not enough memory. Free some, or use smaller images.")


def _stop(number: int, _: object) -> None:
    """Leave as Ctrl-C does, so that partial outputs are removed and workers are ended."""
    signal.signal(number, signal.SIG_IGN)  # A second one must not cut that short.
    sys.exit(128 + number)


def _run() -> None:
    try:
        app(prog_name="mfdnet")
    except (BackendError, InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"Error: {error}. docs/training.md says what training and labelling need.")
    except Exception as error:
        raise_if_out_of_memory(error)
        raise


if __name__ == "__main__":
    main()
