"""What every algorithm's job has: a spec, a trainer, checkpoints and studies."""
