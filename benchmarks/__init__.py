import os

# One thread, as in a worker. It has to be set before NumPy is imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")
