"""What all families of pretrained encoders share: loading, packing into batches, and pooling."""
