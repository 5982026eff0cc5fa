"""Running a model on blocks of draws, and reducing the blocks to summaries."""
