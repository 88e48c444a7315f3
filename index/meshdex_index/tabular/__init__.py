"""Tables as spreadsheets save them, for manifests and label files."""
