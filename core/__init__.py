"""What Reins knows, free of HTTP and Celery."""
