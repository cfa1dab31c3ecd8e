"""Reading, validating and projecting fixes, and cutting them into bursts. Knows nothing of models."""
