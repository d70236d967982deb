"""The OpenCL, CUDA and PyTorch back ends."""
