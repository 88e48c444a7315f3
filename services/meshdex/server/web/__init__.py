"""The web page, and the JSON endpoints that it calls."""
