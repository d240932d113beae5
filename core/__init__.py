"""Records, errors, text analysis, models and stores: what every other package builds on."""

import os

# Read when NumPy and torch load. Left alone, their pools spin after each product, on the cores
# that other queries need. NumPy's products here are too small to gain from a second thread.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
