"""The doorbell. A message only says "look at the queue", which is in the database.

A lost or doubled message is therefore harmless, and the order of jobs is not the broker's to say.
"""
