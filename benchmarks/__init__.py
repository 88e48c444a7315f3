"""Measures speed and quality. As a regular package, it wins over any namesake in site-packages."""
