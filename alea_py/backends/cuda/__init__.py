"""The GPU backend: a whole model as one CUDA kernel, on the samplers that the CPU runs."""
