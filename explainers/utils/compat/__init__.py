"""All uses of third-party private APIs, with one module for each library."""
