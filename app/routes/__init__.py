"""One module for each resource. Routes speak HTTP and hand over to `churn`."""
