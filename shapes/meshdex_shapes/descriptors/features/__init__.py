"""The histograms that the signature is compressed from."""
