"""Small things that every part uses: errors, settings, ids, logs and the stored form."""
