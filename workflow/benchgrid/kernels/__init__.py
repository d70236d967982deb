"""The built-in kernels. This package is copied to nodes alone, so it imports nothing else of benchgrid."""
