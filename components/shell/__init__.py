"""The frame around every page: sidebar, presenter mode, server, and all CSS and JavaScript."""
