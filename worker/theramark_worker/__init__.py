"""Two ways to run units: Celery workers and local processes."""
