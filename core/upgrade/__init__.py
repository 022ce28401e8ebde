"""All that Reins knows of what earlier releases stored. Nothing else reads an old format."""
