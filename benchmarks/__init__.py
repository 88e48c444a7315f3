"""Measures speed and quality. As a regular package, it wins over any namesake in site-packages."""

import pyexpat  # noqa: F401  before OpenCASCADE, as in the sandbox's children
