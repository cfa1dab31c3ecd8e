"""What is worked out from tracks and fits."""
