"""Infrastructure: the cache, the scheduler, translation, errors, progress and subprocesses."""
