"""The tuned CUDA path. Each `.cu` file is the body of one kernel, compiled on first use."""
