"""The neighbour search and embeddings over shards that no one machine holds."""
