"""The Open Inference Protocol (KServe v2): its tensors, and scoring them."""
