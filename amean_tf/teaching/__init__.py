"""The pseudo-labels of amean_plus, and the watch that it keeps on itself."""
