"""The default method's signature: its features, its layout, and how two are matched."""
