"""Tables as spreadsheets save them, for manifests, label files and point clouds."""
