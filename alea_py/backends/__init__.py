"""Where sampling runs: threads, an executor or a GPU."""
