"""Adapters for the inference libraries: onnxruntime, torch and transformers."""
