"""The tuned CUDA path. Each `.cu` file is one kernel, compiled on first use."""
