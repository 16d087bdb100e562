"""Fitting, scoring and ONNX export. Needs the `train` extra."""
