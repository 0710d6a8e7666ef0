"""Stored datasets: the manifest, Parquet shards, loading, verification and publishing."""
