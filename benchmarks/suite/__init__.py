"""UDRL beside two PPOs, on tasks that it was tuned on and on tasks that it was not."""
