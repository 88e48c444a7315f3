"""From a described query to its hits: the methods, their shortlists and their reranks."""
