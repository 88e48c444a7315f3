"""What is done with a batch, for each kind of job."""
