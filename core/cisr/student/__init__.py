"""The student: PPO on reward less priced costs."""
