"""The models that Firstleg and Finance share, and nothing else."""
