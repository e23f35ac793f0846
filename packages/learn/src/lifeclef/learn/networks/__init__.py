"""Everything that needs torch. Only training imports it: models run as ONNX."""
