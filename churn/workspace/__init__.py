"""The jobs that the command line, HTTP and Python share, with their requests and results."""
