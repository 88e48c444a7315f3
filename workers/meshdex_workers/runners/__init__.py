"""What takes batches of work: threads of this process, or Celery workers."""
