"""What it takes to run Halfweave and Kernel Tuner on one problem, and to judge their fronts alike."""
