"""Run code in a child process with its own virtual environment."""
