"""`meshdex serve`: gRPC, the web page, metrics, and the gate that every call passes."""
