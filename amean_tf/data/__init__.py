"""Reading images, and turning them into training batches."""
