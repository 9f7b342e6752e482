"""The component interfaces and the PyTorch models made of them."""
