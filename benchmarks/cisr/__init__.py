"""The measurements in docs/cisr-results.md. Run each as `python -m benchmarks.cisr.NAME`."""
