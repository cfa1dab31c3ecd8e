"""The Langevin movement model, from its settings down to its kernels."""
