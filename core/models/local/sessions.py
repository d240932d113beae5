"""ONNX Runtime, for the small models that score one text at a time."""

from pathlib import Path
from typing import Any

MAX_THREADS = 16


def open_session(path: Path) -> Any:
    """On one thread: its callers run several texts side by side."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.disable_telemetry_events()
    return onnxruntime.InferenceSession(path, options)
