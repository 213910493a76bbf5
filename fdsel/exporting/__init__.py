"""Models as ONNX graphs or as C, which run without Python."""
