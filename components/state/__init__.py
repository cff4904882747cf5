"""Application state: workspaces on the server, and each tab's URL parameters."""
