"""Speed and quality benchmarks."""

import os

# Some benchmarks import onnxruntime before the package has disabled its telemetry.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
