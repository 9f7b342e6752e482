"""PyTorch models to single, self-checked ONNX files."""
