"""Encoders and language models. Only this package knows their runtimes."""

import os

# Read when ONNX Runtime loads. Without it the runtime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
